"""What the API says of uploads and of spooled files. All of it is public."""

from typing import Annotated

from msgspec import Meta

from gridherd.model.api.operations import Answer, Body, Number
from gridherd.model.api.queries import Id, Parameters
from gridherd.model.codec import Vocabulary

MOST_FILES = 100_000


class NewFile(Body, frozen=True, kw_only=True):
    """An input that is to be uploaded."""

    name: Annotated[
        str,
        Meta(
            min_length=1,
            max_length=4096,
            description="Its path as jobs name it, without `..`. With a final slash, an empty directory.",
        ),
    ]
    size: Number
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}$")]
    executable: bool = False


class FileStatus(Answer, frozen=True):
    id: Annotated[int, Meta(description="Its number in the transaction.")]
    name: str
    size: int
    received: Annotated[int, Meta(description="The offset from which to go on.")]


class OffsetWanted(Parameters, frozen=True):
    offset: Annotated[Id, Meta(description="Where the body begins. At most what has been received.")] = 0


class ProcWanted(Parameters, frozen=True):
    proc: Annotated[Id | None, Meta(description="Only this proc.")] = None


class FileWanted(Parameters, frozen=True):
    name: Annotated[str, Meta(description="Its `name` or its `target` in the listing.")]


class FileRole(Vocabulary):
    INPUT = "input"
    OUTPUT = "output"
    LOG = "log"


class SpooledFile(Answer, frozen=True):
    name: Annotated[str, Meta(description="In the spool. With a final slash, an empty directory.")]
    target: Annotated[str, Meta(description="Where its owner wants it, by the job's streams and remaps.")]
    role: FileRole
    size: int
    executable: bool
    sha256: Annotated[str | None, Meta(description="Null for an input or a directory.")]


class SpooledProc(Answer, frozen=True):
    proc: int
    ended: bool
    submitted_from: Annotated[str, Meta(description="The job's `directory`, on its submitter's machine.")]
    directory: Annotated[str, Meta(description="The proc's initial directory there.")]
    files: list[SpooledFile]
