"""Who may do what. Each role may do all that the ones before it may."""

from enum import IntEnum, auto

from gridherd.model.settings import Manager, Operator, Settings
from gridherd.model.spec import Identity


class Role(IntEnum):
    NOBODY = auto()
    # Anyone else who has been given a token.
    USER = auto()
    OPERATOR = auto()
    MANAGER = auto()
    # Jobs run with the owner's uid, so only the owner may submit them.
    OWNER = auto()


def role_of(settings: Settings, who: Identity, owner_uid: int) -> Role:
    if who.uid == owner_uid:
        return Role.OWNER
    if who.user in settings.all(Manager):
        return Role.MANAGER
    return Role.OPERATOR if who.user in settings.all(Operator) else Role.NOBODY
