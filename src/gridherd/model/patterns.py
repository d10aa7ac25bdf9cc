"""Wildcard patterns for the names of jobs, queues and hosts."""

from fnmatch import fnmatchcase


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def is_number(text: str) -> bool:
    """Whether the text is a whole number that the spool can hold."""
    return text.isascii() and text.isdigit() and len(text) <= 18


def matches_instance(pattern: str, queue: str, host: str) -> bool:
    """Match `QUEUE` or `QUEUE@HOST`."""
    queue_pattern, _, host_pattern = pattern.partition("@")
    return fnmatchcase(queue, queue_pattern or "*") and fnmatchcase(host.lower(), host_pattern.lower() or "*")
