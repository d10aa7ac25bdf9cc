"""Why a call of the API failed."""

from gridherd.model.refusals import Refusal, Refused

# Where the fault is, in a job that was sent as JSON.
_FIELDS = {
    Refusal.NAME: "name",
    Refusal.VARIABLE: "environment",
    Refusal.TOO_MANY_TASKS: "array",
    Refusal.MAX_RUNNING: "max_running",
    Refusal.UNKNOWN_QUEUE: "queues",
    Refusal.UNKNOWN_RESOURCE: "resources",
    Refusal.NOT_REQUESTABLE: "resources",
    Refusal.RESOURCE_VALUE: "resources",
    Refusal.UNKNOWN_PE: "parallel_environment",
    Refusal.UNKNOWN_PROJECT: "project",
    Refusal.PROJECT_NEEDED: "project",
    Refusal.UNKNOWN_PREDECESSOR: "after_success",
}
_STATUSES = {Refusal.NO_ACCESS: 403, Refusal.TOO_MANY_JOBS: 409, Refusal.NO_ROOM: 507}
# These are not named after their members, several of which share a message and so a name.
_CODES = {Refusal.AD: "refused", Refusal.LAYOUT: "bad_request_for_resources", Refusal.NAME: "bad_name"}


class Problem(Exception):
    def __init__(self, status: int, code: str, detail: object, field: str | None = None) -> None:
        super().__init__(str(detail))
        self.status = status
        self.code = code
        self.field = field

    @classmethod
    def of(cls, refused: Refused, field: str | None = None) -> "Problem":
        """By default, the field is that of a job sent as JSON."""
        kind = refused.refusal
        if field is None and kind in _FIELDS:
            field = f"/{_FIELDS[kind]}"
        return cls(_STATUSES.get(kind, 422), _CODES.get(kind, kind.name.lower()), refused, field)

    def within(self, pointer: str) -> "Problem":
        return Problem(self.status, self.code, self, pointer + (self.field or ""))


def pointer(*keys: str | int) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)
