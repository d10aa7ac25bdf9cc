"""GRAM's error numbers, and the limits on a request. docs/gateway.md states these."""

from enum import IntEnum
from typing import NamedTuple

MAX_CHARACTERS = 2**16
MAX_DEPTH = 50
# Of all values together, once variables are replaced.
MAX_SUBSTITUTED = 2**20
MAX_COUNT = 10_000
# Of a path or a URL, which is kept once for each process.
MAX_PATH = 4096

_SHOWN_CHARACTERS = 500


class Code(IntEnum):
    meaning: str

    def __new__(cls, number: int, meaning: str = "") -> "Code":
        member = int.__new__(cls, number)
        member._value_, member.meaning = number, meaning
        return member

    PARAMETER_NOT_SUPPORTED = 1, "an RSL attribute is not supported"
    BAD_DIRECTORY = 4, "the directory cannot be used"
    EXECUTABLE_NOT_FOUND = 5, "the executable does not exist"
    AUTHORIZATION = 7, "authorization failed"
    USER_CANCELLED = 8, "the user cancelled the job"
    SYSTEM_CANCELLED = 9, "the system cancelled the job"
    STDIN_NOT_FOUND = 11, "the stdin file does not exist"
    INVALID_MAX_TIME = 13, "max_time is not valid"
    INVALID_COUNT = 14, "count is not valid"
    JOB_EXECUTION_FAILED = 17, "the job could not be run"
    INVALID_JOB_TYPE = 19, "job_type is not valid"
    JOB_TYPE_NOT_SUPPORTED = 26, "the job type is not supported"
    CANCEL_FAILED = 31, "the job could not be cancelled"
    INVALID_HOST_COUNT = 35, "host_count is not valid"
    INVALID_QUEUE = 37, "the queue is not valid"
    INVALID_PROJECT = 38, "the project is not valid"
    RSL_EVALUATION_FAILED = 39, "the RSL's variables could not be evaluated"
    DRY_RUN = 41, "this was a dry run"
    ZERO_LENGTH_RSL = 42, "the RSL is empty"
    STAGING_EXECUTABLE = 43, "the executable could not be staged"
    STAGING_STDIN = 44, "stdin could not be staged"
    BAD_RSL = 48, "the RSL could not be parsed"
    RSL_ARGUMENTS = 50, "arguments is malformed"
    RSL_COUNT = 51, "count is malformed"
    RSL_DIRECTORY = 52, "directory is malformed"
    RSL_DRY_RUN = 53, "dry_run is malformed"
    RSL_ENVIRONMENT = 54, "environment is malformed"
    RSL_EXECUTABLE = 55, "executable is malformed"
    RSL_HOST_COUNT = 56, "host_count is malformed"
    RSL_JOB_TYPE = 57, "job_type is malformed"
    RSL_MAX_TIME = 58, "max_time is malformed"
    RSL_PROJECT = 61, "project is malformed"
    RSL_QUEUE = 62, "queue is malformed"
    RSL_STDERR = 63, "stderr is malformed"
    RSL_STDIN = 64, "stdin is malformed"
    RSL_STDOUT = 65, "stdout is malformed"
    EXECUTABLE_PERMISSIONS = 72, "the executable may not be run"
    OPENING_STDOUT = 73, "stdout could not be opened"
    OPENING_STDERR = 74, "stderr could not be opened"
    UNDEFINED_EXECUTABLE = 81, "the RSL names no executable"
    RSL_MIN_MEMORY = 84, "min_memory is malformed"
    RSL_MAX_MEMORY = 85, "max_memory is malformed"
    INVALID_MIN_MEMORY = 86, "min_memory is not valid"
    INVALID_MAX_MEMORY = 87, "max_memory is not valid"
    SERVICE_NOT_FOUND = 93, "there is no such service"
    RSL_MAX_WALL_TIME = 101, "max_wall_time is malformed"
    INVALID_MAX_WALL_TIME = 102, "max_wall_time is not valid"
    RSL_MAX_CPU_TIME = 103, "max_cpu_time is malformed"
    INVALID_MAX_CPU_TIME = 104, "max_cpu_time is not valid"
    WAITING_FOR_COMMIT = 110, "the job waits to be committed"
    COMMIT_TIMED_OUT = 111, "the job was not committed in time"
    RSL_SAVE_STATE = 112, "save_state is malformed"
    RSL_TWO_PHASE = 114, "two_phase is malformed"
    INVALID_TWO_PHASE = 115, "two_phase is not valid"
    RSL_SCHEDULER_SPECIFIC = 134, "a scheduler's own attribute is not valid"
    STAGE_IN_FAILED = 135, "a file could not be staged in"
    INVALID_SCRATCH = 136, "the scratch directory could not be made"
    INVALID_SUBMIT_ATTRIBUTE = 138, "an attribute is not valid in a submission"
    RSL_FILE_STAGE_IN = 141, "file_stage_in is malformed"
    RSL_FILE_STAGE_IN_SHARED = 142, "file_stage_in_shared is malformed"
    RSL_FILE_STAGE_OUT = 143, "file_stage_out is malformed"
    RSL_FILE_CLEAN_UP = 145, "file_clean_up is malformed"
    RSL_SCRATCH = 146, "scratch_dir is malformed"
    STAGE_OUT_FAILED = 155, "a file could not be staged out"
    JOB_CONTACT_NOT_FOUND = 156, "there is no such job"
    AUTHORIZATION_DENIED = 162, "the request was denied"
    RSL_USER_NAME = 166, "username is malformed"
    INVALID_USER_NAME = 167, "the job would not run as the user that the RSL names"


class Place(NamedTuple):
    """Both count from 1."""

    line: int
    column: int

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}"


class GramError(ValueError):
    def __init__(self, code: Code, detail: str = "", place: Place | None = None) -> None:
        self.code, self.place = code, place
        self.detail = detail if len(detail) <= _SHOWN_CHARACTERS else detail[:_SHOWN_CHARACTERS] + "..."

    def __str__(self) -> str:
        parts = self.place, f"GRAM error {self.code.value} ({self.code.meaning})", self.detail
        return ": ".join(str(part) for part in parts if part)
