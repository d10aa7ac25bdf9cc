"""Why a call of the API failed."""

from http import HTTPStatus

from gridherd.model.api.operations import ProblemDetails
from gridherd.model.refusals import Refusal, Refused

# A refusal's code, and where the fault is in a job that was sent as JSON. Any other is `refused`.
REFUSALS = {
    Refusal.NAME: ("bad_name", "/name"),
    Refusal.LABEL: ("bad_name", None),
    Refusal.VARIABLE: ("bad_value", "/environment"),
    Refusal.NUL_BYTE: ("bad_value", None),
    Refusal.MAIL_ADDRESS: ("bad_value", None),
    Refusal.CONTEXT_SIZE: ("bad_value", None),
    Refusal.TASK_ZERO: ("bad_array", "/array"),
    Refusal.TOO_MANY_TASKS: ("bad_array", "/array"),
    Refusal.MAX_RUNNING: ("bad_array", "/max_running"),
    Refusal.UNKNOWN_QUEUE: ("unknown_queue", "/queues"),
    Refusal.UNKNOWN_RESOURCE: ("unknown_resource", "/resources"),
    Refusal.UNKNOWN_PE: ("unknown_parallel_environment", "/parallel_environment"),
    Refusal.UNKNOWN_CHECKPOINTING: ("unknown_checkpoint_environment", None),
    Refusal.UNKNOWN_PROJECT: ("unknown_project", "/project"),
    Refusal.UNKNOWN_RESERVATION: ("unknown_reservation", None),
    Refusal.UNKNOWN_PREDECESSOR: ("unknown_predecessor", "/after_success"),
    Refusal.NOT_AN_ARRAY: ("bad_dependency", None),
    Refusal.OTHER_RANGE: ("bad_dependency", None),
    Refusal.NOT_REQUESTABLE: ("bad_resources", "/resources"),
    Refusal.RESOURCE_VALUE: ("bad_resources", "/resources"),
    Refusal.NO_SLOTS: ("bad_resources", "/slots"),
    Refusal.LAYOUT: ("bad_resources", None),
    Refusal.OUTLASTS_RESERVATION: ("bad_resources", None),
    Refusal.NO_SUITABLE_QUEUE: ("no_suitable_queue", None),
    Refusal.PROJECT_NEEDED: ("no_project", "/project"),
    Refusal.NO_NT_DOMAIN: ("no_nt_domain", None),
    Refusal.AD: ("bad_attribute", None),
    Refusal.SETTING: ("bad_setting", None),
    Refusal.NO_CHECKPOINT: ("cannot_checkpoint", None),
    Refusal.NO_ACCESS: ("forbidden", None),
    Refusal.PRIORITY: ("forbidden", "/priority"),
    Refusal.TOO_MANY_JOBS: ("too_many_jobs", None),
    Refusal.NO_ROOM: ("no_room", None),
}
_STATUSES = {Refusal.NO_ACCESS: 403, Refusal.PRIORITY: 403, Refusal.TOO_MANY_JOBS: 409, Refusal.NO_ROOM: 507}


class Problem(Exception):
    def __init__(self, status: int, code: str, detail: object, field: str | None = None) -> None:
        super().__init__(str(detail))
        self.status = status
        self.code = code
        self.field = field

    @classmethod
    def of(cls, refused: Refused, field: str | None = None) -> "Problem":
        """By default, the field is that of a job sent as JSON."""
        code, own_field = REFUSALS.get(refused.refusal, ("refused", None))
        return cls(_STATUSES.get(refused.refusal, 422), code, refused, field or own_field)

    def details(self) -> ProblemDetails:
        return ProblemDetails(
            type=f"urn:gridherd:problem:{self.code}",
            title=HTTPStatus(self.status).phrase,
            status=self.status,
            detail=str(self),
            code=self.code,
            field=self.field,
        )

    def within(self, pointer: str) -> "Problem":
        return Problem(self.status, self.code, self, pointer + (self.field or ""))


def pointer(*keys: str | int) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)
