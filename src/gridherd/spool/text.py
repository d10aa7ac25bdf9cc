"""Users' text as values for SQLite."""


def storable(text: str) -> str:
    """SQLite takes only valid Unicode, and a command line may hold any bytes."""
    return text.encode(errors="backslashreplace").decode()


def glob(pattern: str) -> str:
    """SQLite negates a class with `^`."""
    return storable(pattern).replace("[!", "[^")
