"""Which versions of gridherd's programs work together.

A field with a default can be added to any message, as readers skip what they do not know. Any other
change raises `PROTOCOL`. `OLDEST_PROTOCOL` rises when the code for an earlier one is removed.
"""

PROTOCOL = 1
OLDEST_PROTOCOL = 1
# Commands send it, with their protocol and version. `/v1` has a version of its own.
VERSION_HEADER = "Gridherd-Version"


def why_incompatible(what: str, version: str, protocol: int, masters_version: str) -> str | None:
    """The master decides, as it is upgraded first. `what` is the program that calls it."""
    if OLDEST_PROTOCOL <= protocol <= PROTOCOL:
        return None
    older = "the master" if protocol > PROTOCOL else what
    return (
        f"{what} is gridherd {version} (protocol {protocol}) and the master is {masters_version} "
        f"(protocol {PROTOCOL}); upgrade {older}"
    )
