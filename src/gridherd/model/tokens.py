"""Tokens, which stand for users who call over TCP."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from gridherd.model.api.operations import Body
from gridherd.model.api.views import View
from gridherd.model.codec import Record
from gridherd.model.issuers import GridScope
from gridherd.model.spec import Identity

DEFAULT_DAYS = 90
LONGEST_DAYS = 3650
USER_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.@$-]{0,63}$(?!\n)"


class Scope(StrEnum):
    READ = "read"
    SUBMIT = "submit"
    CONTROL = "control"
    ADMIN = "admin"


DEFAULT_SCOPES = Scope.READ, Scope.SUBMIT, Scope.CONTROL
# Nothing stands for `admin`. Each operation of `control` asks for one of its two as well.
GRID_SCOPES = {
    Scope.READ: (GridScope.READ,),
    Scope.SUBMIT: (GridScope.CREATE,),
    Scope.CONTROL: (GridScope.MODIFY, GridScope.CANCEL),
}


class Token(Record, frozen=True):
    id: str
    # The SHA-256 of the secret, which is too random to need a slow hash.
    digest: str
    holder: Identity
    scopes: tuple[Scope, ...]
    created_at: float
    expires_at: float
    label: str = ""
    # The ids of the token that made it, of the one that made that, and so on.
    makers: tuple[str, ...] = ()
    # The host that vouched for whoever made it. The token is worth no more than that host's word.
    host: str | None = None
    # That host's `Member.joined_at`. Once it is removed, no later host of its name brings the token back.
    host_joined_at: float | None = None


class GridToken(Token, frozen=True):
    """An issuer's, for the length of one request. Its label is the login name that it was mapped to."""

    granted: frozenset[GridScope] = frozenset()


class NewToken(Body, frozen=True):
    user: Annotated[str, Meta(pattern=USER_NAME, description="By default, the caller.")] | None = None
    scopes: Annotated[list[Scope], Meta(description="By default the caller's, without `admin`.")] = []
    lifetime_s: Annotated[int, Meta(ge=1, le=LONGEST_DAYS * 86400)] | None = None
    label: Annotated[str, Meta(max_length=200)] = ""


class TokenView(View, frozen=True):
    id: str
    user: str
    scopes: list[Scope]
    label: str
    created_at: str
    expires_at: str


class CreatedToken(TokenView, frozen=True):
    # The secret, which is never shown again.
    token: str
