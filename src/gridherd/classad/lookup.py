"""Finding attributes: in the ad itself, then in those around it, then in the other ad of the match."""

from gridherd.classad import tree
from gridherd.classad.expr import Expr
from gridherd.classad.scope import NOTHING, Scope
from gridherd.classad.tree import Code
from gridherd.classad.values import ERROR, UNDEFINED, Ad, Value


class WholeAd(Ad):
    """`MY` or `TARGET` as a value. Its attributes can be looked up, but not listed."""

    __slots__ = ("scope",)

    def __init__(self, scope: Scope) -> None:
        super().__init__({})
        self.scope = scope

    def get(self, name: str, /) -> Expr | Value | None:
        return self.scope.my.get(name)


def compile_name(node: tree.Name) -> Code:
    """The closures answer the common cases themselves, and leave the rest to `look_up`."""
    key, where = node.key, node.scope
    if where == "root":
        return lambda scope: look_up(scope, where, key)
    return _in_target(key) if where == "target" else _in_my(where, key)


def _in_my(where: str, key: str) -> Code:
    def in_my(scope: Scope) -> Value:
        found = scope.my.get(key)
        if isinstance(found, Expr):
            return scope.follow(key, found) if found.constant is None else found.constant
        if found is None and not where and scope.outer is None:
            found = scope.target.get(key)
            if isinstance(found, Expr):
                return scope.other_side().follow(key, found) if found.constant is None else found.constant
            return _absent(scope, where, key) if found is None else found
        return look_up(scope, where, key) if found is None else found

    return in_my


def _in_target(key: str) -> Code:
    def in_target(scope: Scope) -> Value:
        found = scope.target.get(key)
        if isinstance(found, Expr):
            return scope.other_side().follow(key, found) if found.constant is None else found.constant
        return _absent(scope, "target", key) if found is None else found

    return in_target


def find(scope: Scope, where: str, key: str) -> tuple[Scope, Expr | Value] | None:
    """The attribute as written, and the scope of the ad that has it."""
    if where != "target":
        home: Scope | None = scope.outermost() if where == "root" else scope
        while home is not None:
            if (found := home.my.get(key)) is not None:
                return home, found
            if (home := home.outer) is not None:
                scope.spend(1)
    if where in ("", "target") and (found := scope.target.get(key)) is not None:
        return scope.other_side(), found
    return None


def look_up(scope: Scope, where: str, key: str) -> Value:
    if place := find(scope, where, key):
        home, found = place
        if isinstance(found, Expr):
            return home.follow(key, found) if found.constant is None else found.constant
        return found
    return _absent(scope, where, key)


def _absent(scope: Scope, where: str, key: str) -> Value:
    if key == "currenttime":
        return scope.read_clock()
    return _whole_ad(scope, key) if key in tree.AD_NAMES and not where else UNDEFINED


def _whole_ad(scope: Scope, key: str) -> Value:
    if key in tree.OWN_AD:
        return WholeAd(scope)
    if key in tree.OUTERMOST_AD:
        return WholeAd(scope.outermost())
    if key == "parent":
        return UNDEFINED if scope.outer is None else WholeAd(scope.outer)
    return UNDEFINED if scope.target is NOTHING else WholeAd(scope.other_side())


def inside(scope: Scope, ad: Ad) -> Scope:
    """An ad that an earlier evaluation made, or none, counts as written where it is used."""
    if isinstance(ad, WholeAd) and ad.scope.work is scope.work:
        return ad.scope
    return (ad.home if ad.home is not None and ad.home.work is scope.work else scope).around(ad)


def select(scope: Scope, value: Value, key: str) -> Value:
    """`value.key`. Of a list, it selects from each item."""
    if isinstance(value, Ad):
        return look_up(inside(scope, value), "my", key)
    if isinstance(value, tuple):
        selected = tuple(select(scope, item, key) for item in value)
        scope.pay_for(selected)
        return selected
    return UNDEFINED if value is UNDEFINED else ERROR


def subscript(scope: Scope, value: Value, index: Value) -> Value:
    if value is ERROR or index is ERROR:
        return ERROR
    if value is UNDEFINED or index is UNDEFINED:
        return UNDEFINED
    if isinstance(value, tuple) and type(index) is int:
        return value[index] if 0 <= index < len(value) else ERROR
    if isinstance(value, Ad) and isinstance(index, str):
        scope.pay_for(index)
        return UNDEFINED if value.get(index.lower()) is None else select(scope, value, index.lower())
    return ERROR
