"""What an issuer's setting says: where its keys may come from, and who its users are here."""

from enum import StrEnum
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from gridherd.model.grid import GridIdentity
from gridherd.model.settings import Issuer, UserRule
from gridherd.wire.listening import is_loopback


class GridScope(StrEnum):
    CREATE = "compute.create"
    READ = "compute.read"
    MODIFY = "compute.modify"
    CANCEL = "compute.cancel"


def rule_for(issuer: Issuer, who: GridIdentity) -> UserRule | None:
    """The first that matches. A ban wins wherever it stands, so that adding one cannot fail."""
    matching = [rule for rule in issuer.map if _matches(rule, who)]
    return min(matching, key=lambda rule: not rule.ban, default=None)


def is_safe_url(url: str, issuer_url: str) -> bool:
    """Plain HTTP stays on loopback, and only an issuer that is there itself may point there."""
    try:
        parts, home = urlsplit(url), urlsplit(issuer_url)
        if not parts.hostname or parts.username is not None or parts.port == 0:
            return False
    except ValueError:
        return False
    is_local = is_loopback(parts.hostname) and is_loopback(home.hostname or "")
    return parts.scheme == "https" or (parts.scheme == "http" and is_local)


def _matches(rule: UserRule, who: GridIdentity) -> bool:
    return (rule.subject is None or _fits(who.subject, rule.subject)) and (
        rule.group is None or any(_fits(group, rule.group) for group in who.groups)
    )


def _fits(text: str, pattern: str) -> bool:
    return text == pattern or fnmatchcase(text, pattern)
