"""Requests that the cluster turns down."""

from enum import Enum


class Refusal(Enum):
    """Each is given its message, in which `{}` is the subject."""

    message: str

    def __new__(cls, message: str) -> "Refusal":
        # With messages as values, members that share one would be a single member.
        member = object.__new__(cls)
        member._value_, member.message = len(cls.__members__), message
        return member

    NAME = "the name {}"
    LABEL = "{} may hold only printable characters, and no colon"
    VARIABLE = 'a variable cannot be named "{}"'
    NUL_BYTE = "{} holds a NUL byte"
    TASK_ZERO = "job rejected: 0 is an invalid task id"
    TOO_MANY_TASKS = "job rejected: you tried to submit a job with more than {} tasks"
    MAX_RUNNING = 'invalid "task concurrency" value in job request'
    UNKNOWN_QUEUE = 'Job was rejected because job requests unknown queue "{}"'
    UNKNOWN_RESOURCE = 'unknown resource "{}"'
    NOT_REQUESTABLE = 'resource "{}" cannot be requested'
    UNKNOWN_PE = 'job rejected: the requested parallel environment "{}" does not exist'
    UNKNOWN_CHECKPOINTING = 'job rejected: the requested checkpointing environment "{}" does not exist'
    NO_CHECKPOINT = "no checkpoint can be made: {}"
    CONTEXT_SIZE = "job rejected: its context is larger than {} bytes"
    UNKNOWN_PROJECT = 'job rejected: the requested project "{}" does not exist'
    NO_ACCESS = "job rejected: no access to {}"
    PRIORITY = "job rejected: positive submission priority requires operator privileges"
    PROJECT_NEEDED = "job rejected: no project assigned to job"
    TOO_MANY_JOBS = "job rejected: only {}"
    NO_SLOTS = '"job" rejected: pe range must be greater than zero'
    LAYOUT = "job rejected: {}"
    NO_SUITABLE_QUEUE = "error: no suitable queues\n{}"
    CYCLE = "dependency change would generate a dependency cycle with job {}"
    OWN_PREDECESSOR = 'denied: job "{}" may not be its own jobnet predecessor'
    RESOURCE_VALUE = "attribute {}"
    UNKNOWN_PREDECESSOR = 'job rejected: there is no job "{}" whose success it could wait for'
    NOT_AN_ARRAY = 'Can only specify "-hold_jid_ad" option with an array job (using "-t" option)'
    OTHER_RANGE = (
        "This array job must have the same range of sub-tasks as the dependent array job "
        "specified with -hold_jid_ad"
    )
    UNKNOWN_RESERVATION = "the advance reservation id {} is invalid"
    OUTLASTS_RESERVATION = "the job duration is longer than duration of the advance reservation id {}"
    NO_ROOM_TO_RESERVE = "advance_reservation: no suitable queues"
    SETTING = RESERVATION = PART = AD = "{}"
    MAIL_ADDRESS = '"{}" is not a mail address'
    NO_NT_DOMAIN = (
        "the job's requirements aim at Windows hosts, so it needs an NTDomain: "
        "give it that attribute, or set the cluster's nt_domain"
    )
    NO_ROOM = "job rejected: the disk that holds {} is full"


class Refused(Exception):
    def __init__(self, refusal: Refusal, subject: object = "") -> None:
        super().__init__(refusal.message.format(subject))
        self.refusal = refusal
