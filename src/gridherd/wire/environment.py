"""The variables that this process was started with."""

from gridherd.wire.frames import to_text


def original_environment() -> dict[str, str]:
    # `os.environ` would have the LC_CTYPE that Python adds in the C locale.
    with open("/proc/self/environ", "rb") as file:
        entries = (entry.partition("=") for entry in to_text(file.read()).split("\0"))
    return {name: value for name, equals, value in entries if name and equals}
