"""Users and machines, and what each may do."""

from gridherd.model.settings.base import Setting


class Manager(Setting, frozen=True, tag="manager"):
    """A user who may do all that the cluster's owner may, except submit."""


class Operator(Setting, frozen=True, tag="operator"):
    """A user who may control all jobs and queues, but not change the configuration."""


class AdminHost(Setting, frozen=True, tag="admin_host"):
    """A host of a system cluster whose word can make a user a manager or an operator."""


class SubmitHost(Setting, frozen=True, tag="submit_host"):
    """A host of a system cluster whose users may submit."""


class Member(Setting, frozen=True, kw_only=True, tag="member"):
    """A machine that has joined a system cluster. Its certificates hold only while this exists."""

    # The SHA-256 of its public key.
    key: str
    # Where hosts reach the master that runs on it, if one does.
    addresses: tuple[str, ...] = ()
    # It tells this member from an earlier one of the same name.
    joined_at: float = 0


class Invitation(Setting, frozen=True, kw_only=True, tag="invitation"):
    """Its name is the SHA-256 of its secret."""

    expires_at: float
    is_admin: bool = False
    used_by: str | None = None
    # A member whose name it may take.
    replaces: str | None = None


class AccessList(Setting, frozen=True, tag="access_list"):
    # Users, and `@group` for those whose primary Unix group it is.
    entries: tuple[str, ...] = ()


class Project(Setting, frozen=True, tag="project"):
    fshare: int = 0
    user_lists: tuple[str, ...] = ()
    xuser_lists: tuple[str, ...] = ()


class User(Setting, frozen=True, tag="user"):
    fshare: int = 0
    default_project: str | None = None
