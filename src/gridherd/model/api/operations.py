"""What the API takes in order to submit and control jobs, and what it answers. All of it is public."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from gridherd.model.codec import Vocabulary

Count = Annotated[int, Meta(ge=1, le=10_000_000)]
Number = Annotated[int, Meta(ge=0, le=2**53)]
Whole = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
MOST_IN_A_TRANSACTION = 100_000


class Body(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Expression(Body, frozen=True):
    """A ClassAd expression, where a plain string would be a string."""

    expression: str


Scalar = bool | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | float | str | None
AttributeValue = Scalar | Expression | list[Scalar]


class NewJob(Body, frozen=True, kw_only=True, tag_field="format"):
    """The base of `Command`, `QsubScript`, `SubmitDescription` and `JobAds`."""

    request_key: Annotated[
        str,
        Meta(
            pattern=r"^[!-~]{0,200}$",
            description="A request with a key that was used before returns that job.",
        ),
    ] = ""
    directory: Annotated[str | None, Meta(description="Where it runs. By default, its owner's home.")] = None


class Tasks(Body, frozen=True, kw_only=True):
    first: Count = 1
    last: Count
    step: Count = 1


class Command(NewJob, frozen=True, kw_only=True, tag="command"):
    """A program with its arguments, which no shell reads, or a script."""

    command: list[str] = []
    script: Annotated[str | None, Meta(description="With this, `command` holds only its arguments.")] = None
    name: str | None = None
    environment: dict[str, str] = {}
    stdin: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    merge_stderr: bool = False
    array: Tasks | None = None
    max_running: Count | None = None
    slots: Count = 1
    parallel_environment: str | None = None
    resources: Annotated[Mapping[str, str | int | float | bool], Meta(description="As for `qsub -l`.")] = {}
    queues: list[str] = []
    after: Annotated[
        Sequence[Number | str], Meta(description="Jobs that must have ended, by id or name.")
    ] = []
    after_success: Sequence[Number | str] = []
    hold: bool = False
    priority: Annotated[int, Meta(ge=-1023, le=1024)] = 0
    rerunnable: bool | None = None
    project: str | None = None
    account: str | None = None


class QsubScript(NewJob, frozen=True, kw_only=True, tag="qsub"):
    """A script with its `#$` lines, and `qsub`'s options."""

    script: str
    name: Annotated[str, Meta(description="The script's file name.")] = "STDIN"
    options: list[str] = []
    arguments: list[str] = []
    environment: Annotated[dict[str, str], Meta(description="What `-V` and `-v NAME` read.")] = {}


class NewCluster(NewJob, frozen=True, kw_only=True):
    macros: Annotated[dict[str, str], Meta(description="Values for `$(NAME)`.")] = {}
    spool: Annotated[
        bool,
        Meta(description="Its inputs are its transaction's uploads, and its outputs wait to be fetched."),
    ] = False


class SubmitDescription(NewCluster, frozen=True, kw_only=True, tag="htcondor"):
    """What `condor_submit` reads."""

    text: str
    files: Annotated[dict[str, str], Meta(description="What `include` and `queue from` read, by path.")] = {}
    environment: Annotated[dict[str, str], Meta(description="What `$ENV` and `getenv` read.")] = {}


class JobAds(NewCluster, frozen=True, kw_only=True, tag="ads"):
    """A cluster as ClassAds. `Requirements` and its like are expressions even when sent as strings."""

    attributes: Mapping[str, AttributeValue]
    procs: Annotated[
        Annotated[int, Meta(ge=1, le=1_000_000)] | Sequence[Mapping[str, AttributeValue]],
        Meta(description="How many, or the attributes of each."),
    ] = 1


AnyNewJob = Command | QsubScript | SubmitDescription | JobAds


class Control(Body, frozen=True, kw_only=True, tag_field="action"):
    """It acts on the procs that are named, if any are, and that meet the constraint, if there is one."""

    # An empty list is refused: with a constraint, it would be taken for all jobs.
    ids: Annotated[list[Number | str], Meta(min_length=1, description='Jobs, and procs as "7.0".')] | None = (
        None
    )
    constraint: str | None = None


class HoldJobs(Control, frozen=True, kw_only=True, tag="hold"):
    reason: Annotated[str, Meta(max_length=1000)] = ""
    subcode: Whole = 0


class ReleaseJobs(Control, frozen=True, kw_only=True, tag="release"):
    reason: Annotated[str, Meta(max_length=1000)] = ""


class RemoveJobs(Control, frozen=True, kw_only=True, tag="remove"):
    reason: Annotated[str, Meta(max_length=1000)] = ""
    force: Annotated[
        bool, Meta(description="Wait neither for a running proc's host nor for `LeaveJobInQueue`.")
    ] = False


class EditJobs(Control, frozen=True, kw_only=True, tag="edit"):
    attributes: Annotated[dict[str, AttributeValue], Meta(min_length=1)]


AnyControl = HoldJobs | ReleaseJobs | RemoveJobs | EditJobs


class TransactionTimeout(Body, frozen=True):
    timeout_s: Annotated[float, Meta(ge=1, description="Idle seconds until it is aborted. It is capped.")] = (
        300
    )


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    pass


class Submitted(Answer, frozen=True):
    id: int
    name: str
    tasks: int
    warnings: list[str]


class DryRun(Answer, frozen=True):
    """A job as the cluster would take it, with the id 0. Nothing has been submitted."""

    job: Annotated[dict[str, Any], Meta(description="Its settings. The keys may change.")]
    ads: Annotated[list[dict[str, Any]], Meta(description="Of its first 1,000 procs.")]
    tasks: int
    warnings: list[str]


class ProcRange(Answer, frozen=True):
    """A run of one job's procs, counted from 0."""

    job: int
    first: int
    last: int


class Obstacle(Vocabulary):
    NOT_FOUND = "not_found"
    NOT_YOURS = "not_yours"
    NOT_MATCHED = "not_matched"
    NOT_EDITABLE = "not_editable"
    NOT_RERUNNABLE = "not_rerunnable"
    ALREADY_HELD = "already_held"
    NOT_HELD = "not_held"
    HELD_BY_OPERATOR = "held_by_operator"
    ENDING = "ending"


class Unchanged(Answer, frozen=True):
    job: int
    # None for a job that is not in the queue.
    first: int | None
    last: int | None
    code: Obstacle
    reason: str


class Changed(Answer, frozen=True):
    count: int
    changed: list[ProcRange]
    unchanged: list[Unchanged]


class TransactionStatus(Answer, frozen=True):
    id: str
    timeout_s: float
    operations: int


class Committed(Answer, frozen=True):
    """What came of its submissions and of its other operations, each in their order."""

    submitted: list[Submitted]
    changes: list[Changed]


class ProblemDetails(Answer, frozen=True):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    code: Annotated[str, Meta(description="It stays the same from release to release.")]
    field: Annotated[str | None, Meta(description="A JSON pointer into the body, or a parameter's name.")]
