"""`$(NAME)` and `rsl_substitution`. What a variable gives is neither split nor read again."""

from collections.abc import Iterable, Mapping

from gridherd.dialects.gram.errors import MAX_SUBSTITUTED, Code, GramError, Place
from gridherd.dialects.gram.syntax import Joined, Literal, Relation, Sequence, Value, Variable

SUBSTITUTION = "rslsubstitution"

Item = str | tuple["Item", ...]


class Scope:
    """That of one `&`. A variable is defined before its use, and its first definition counts."""

    def __init__(self, built_in: Mapping[str, str]) -> None:
        self._built_in = built_in
        self._own: dict[str, str] = {}
        self._room = MAX_SUBSTITUTED

    def define(self, relation: Relation) -> None:
        for pair in relation.values:
            match pair:
                case Sequence((Joined() as name, Joined() as value)):
                    self._own.setdefault(self._text(name), self._text(value))
                case _:
                    raise _failure("rsl_substitution takes pairs, such as (NAME value)", pair.place)

    def items(self, values: Iterable[Value]) -> tuple[Item, ...]:
        return tuple(self._text(v) if isinstance(v, Joined) else self.items(v.values) for v in values)

    def _text(self, value: Joined) -> str:
        parts = [part.text if isinstance(part, Literal) else self._look_up(part) for part in value.parts]
        self._room -= sum(map(len, parts))
        if self._room < 0:
            raise _failure(f"the values grow to more than {MAX_SUBSTITUTED:,} characters", value.place)
        return "".join(parts)

    def _look_up(self, variable: Variable) -> str:
        match variable.inside:
            case (Joined((Literal(name),)),):
                if (text := self._own.get(name, self._built_in.get(name))) is None:
                    raise _failure(f"the variable {name!r} is not defined", variable.place)
                return text
        raise _failure("$( ) takes one name, with no default and no variable in it", variable.place)


def _failure(detail: str, place: Place) -> GramError:
    return GramError(Code.RSL_EVALUATION_FAILED, detail, place)
