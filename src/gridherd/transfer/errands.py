"""What porters and couriers are asked to do. All of it travels as JSON."""

from __future__ import annotations

TYPE_CHECKING = False  # Spares each shepherd the import of `typing`.

if TYPE_CHECKING:
    from typing import Literal, NotRequired, TypedDict

    class Item(TypedDict):
        """A file or directory to send."""

        path: str
        # Its name at the other end. Of a directory with none, only the contents are sent.
        name: str
        # Leave out the files that are as the manifest has them, or those that it does not list.
        only: NotRequired[Literal["new", "listed"]]
        # Of a directory, take only the plain files at its top.
        shallow: NotRequired[bool]
        optional: NotRequired[bool]
        executable: NotRequired[bool]
        # The path is a URL.
        url: NotRequired[bool]

    class Sending(TypedDict):
        items: list[Item]
        # Whether to go on after a file that cannot be read.
        partial: NotRequired[bool]
        # No file outside this directory is read, by any name or link.
        within: NotRequired[str]
        manifest: NotRequired[str]
        # Names that are never taken from a directory.
        private: NotRequired[list[str]]

    class Receiving(TypedDict):
        directory: str
        # Other paths for some names, and for what lies below those.
        remaps: NotRequired[dict[str, str]]
        # Whether to keep the other files if one fails.
        partial: NotRequired[bool]
        durable: NotRequired[bool]
        # The files take the place of all that the directory had, in one step.
        replace: NotRequired[bool]
        # Where to note what the directory then holds.
        manifest: NotRequired[str]

    # The first five only check.
    Verb = Literal[
        "find", "enter", "create_in", "read", "execute",
        "make", "fetch", "fetch_program", "join", "deliver", "unlink", "remove",
    ]  # fmt: skip
    # What to do, to which path or URL, from which others, and the code of its failure.
    Chore = tuple[Verb, str, list[str], int]

    class Placement(TypedDict):
        """One proc's share of a transaction's uploads."""

        store: str
        spool: str
        manifest: str
        # The upload's path, by name in the spool. None is a directory.
        entries: dict[str, str | None]
        program: str
        needs_copies: bool

    # A spooled file: its name, whether it is an unchanged input, its size, whether it runs, its SHA-256.
    Listed = tuple[str, bool, int, bool, str | None]

    class Errand(TypedDict, total=False):
        """For a courier. With both of the first two, it copies."""

        send: Sending
        receive: Receiving
        # The files that a proc's streamed output goes to.
        append: list[str]
        remove: list[str]
        chores: list[Chore]
        # Whether the other chores are still done after one has failed.
        go_on: bool
        # A path, and the offset to begin at.
        read: tuple[str, int]
        place: list[Placement]
        # The directory of a user's stores, for their names.
        survey: str
        measure: list[str]
        # A spool, its manifest, and whether checksums are wanted.
        listing: tuple[str, str, bool]
        # A spool, and the names to try in it.
        fetch: tuple[str, list[str]]

    # A porter asks the master for one of these, and the master gives the courier the other half.
    Occasion = Literal["inputs", "restore", "streams", "save", "outputs"]

    class Sandbox(TypedDict):
        """For a porter."""

        home: str
        directory: str
        manifest: str
        private: list[str]
        # The names of the two sides, for messages.
        access_point: str
        execution_point: str
        urls: list[Item]
        # Whether an earlier attempt may have saved files.
        restores: bool
        # The names of the files that are sent as they grow.
        streamed: list[str]
        outputs: list[Item]
        # Sent in place of those unless the program exits with `success_code`, if there is one.
        outputs_of_failure: list[Item]
        success_code: int | None
        checkpoint: list[Item]
        at_eviction: list[Item]
