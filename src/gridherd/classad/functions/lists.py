"""Functions of lists, and of string lists such as "a, b, c"."""

from collections.abc import Callable

from gridherd.classad.functions.numbers import as_real
from gridherd.classad.functions.registry import builtin
from gridherd.classad.operators import BINARY, COMPARISONS, Binary
from gridherd.classad.scope import Scope
from gridherd.classad.text import lower
from gridherd.classad.values import ERROR, UNDEFINED, Ad, Value, truncated

SEPARATORS = ", "


def _any_item(scope: Scope, compare: Binary, wanted: Value, items: Value) -> Value:
    if not isinstance(items, tuple) or isinstance(wanted, (tuple, Ad)):
        return ERROR
    _pay_for_each(scope, wanted, items)
    if isinstance(wanted, str):
        # Long lists are mostly of host names, and this passes over them far more quickly than `compare`.
        lowered = wanted.lower()
        items = tuple([item for item in items if type(item) is str and item.lower() == lowered])
    return any(compare(item, wanted) is True for item in items)


def _pay_for_each(scope: Scope, compared: Value, items: tuple[Value, ...]) -> None:
    """A long string is gone through once for each item."""
    if isinstance(compared, str):
        scope.spend(len(items) * (len(compared) // 100))


@builtin("member")
def _member(scope: Scope, wanted: Value, items: Value) -> Value:
    if wanted is UNDEFINED or items is UNDEFINED:
        return UNDEFINED
    return ERROR if wanted is ERROR else _any_item(scope, COMPARISONS["=="], wanted, items)


@builtin("identicalMember")
def _identical_member(scope: Scope, wanted: Value, items: Value) -> Value:
    return UNDEFINED if items is UNDEFINED else _any_item(scope, COMPARISONS["is"], wanted, items)


def _comparing_each(*, decisive: bool) -> Callable[..., Value]:
    def compare_each(scope: Scope, sign: Value, items: Value, other: Value) -> Value:
        if not isinstance(sign, str) or sign not in COMPARISONS:
            return UNDEFINED if sign is UNDEFINED else ERROR
        if not isinstance(items, tuple):
            return UNDEFINED if items is UNDEFINED else ERROR
        _pay_for_each(scope, other, items)
        for item in items:
            result = COMPARISONS[sign](item, other)
            if result is ERROR or result is decisive:
                return result
            if result is UNDEFINED:
                return False
        return not decisive

    return compare_each


builtin("anyCompare")(_comparing_each(decisive=True))
builtin("allCompare")(_comparing_each(decisive=False))


def _of_numbers(summary: Callable[[list[float]], Value]) -> Callable[[tuple[Value, ...]], Value]:
    def summarize(items: tuple[Value, ...]) -> Value:
        numbers = [item for item in items if isinstance(item, (int, float))]
        return summary(numbers) if len(numbers) + items.count(UNDEFINED) == len(items) else ERROR

    return summarize


def _sum(numbers: list[float]) -> Value:
    total: Value = numbers[0] if numbers else 0
    for number in numbers[1:]:
        total = BINARY["+"](total, number)
    return total


def _average(numbers: list[float]) -> Value:
    return BINARY["/"](_sum(numbers), float(len(numbers))) if numbers else 0


def _extreme(pick: Callable[[list[float]], float]) -> Callable[[list[float]], Value]:
    def extreme(numbers: list[float]) -> Value:
        if len(numbers) < 2:
            return numbers[0] if numbers else UNDEFINED
        return (float if float in map(type, numbers) else int)(pick(numbers))

    return extreme


builtin("sum", tuple, if_undefined=UNDEFINED)(_of_numbers(_sum))
builtin("avg", tuple, if_undefined=UNDEFINED)(_of_numbers(_average))
builtin("min", tuple, if_undefined=UNDEFINED)(_of_numbers(_extreme(min)))
builtin("max", tuple, if_undefined=UNDEFINED)(_of_numbers(_extreme(max)))


def _pieces(text: str, separators: str) -> list[str]:
    if not separators:
        return [text]
    return text.translate(dict.fromkeys(map(ord, separators), separators[0])).split(separators[0])


def string_list(text: str, separators: str) -> list[str]:
    return [item for piece in _pieces(text, separators) if (item := piece.strip(" \t\n\r\f\v"))]


@builtin("stringListSize", str, str)
def _string_list_size(text: str, separators: str = SEPARATORS) -> Value:
    return len(string_list(text, separators))


def _of_listed_numbers(summary: Callable[[list[float]], float], if_empty: Value) -> Callable[..., Value]:
    def summarize(scope: Scope, text: str, separators: str = SEPARATORS) -> Value:
        items = string_list(text, separators)
        scope.spend(4 * len(items))
        numbers = [number for item in items if (number := as_real(item)) is not None]
        if not items or len(numbers) < len(items):
            return ERROR if items else if_empty
        whole = not any(item.strip("+-0123456789") for item in items)
        return truncated(summary(numbers)) if whole else summary(numbers)

    return summarize


builtin("stringListSum", str, str)(_of_listed_numbers(sum, 0.0))
builtin("stringListAvg", str, str)(_of_listed_numbers(lambda numbers: sum(numbers) / len(numbers), 0.0))
builtin("stringListMin", str, str)(_of_listed_numbers(min, UNDEFINED))
builtin("stringListMax", str, str)(_of_listed_numbers(max, UNDEFINED))


def _containing(
    test: Callable[[str, list[str], str], bool], fold: Callable[[str], str]
) -> Callable[..., Value]:
    """One undefined string counts as empty."""

    def contains(part: Value, whole: Value, separators: Value = UNDEFINED) -> Value:
        if not all(isinstance(value, str) or value is UNDEFINED for value in (part, whole, separators)):
            return ERROR
        if part is UNDEFINED and whole is UNDEFINED:
            return UNDEFINED
        marks = separators if isinstance(separators, str) else SEPARATORS + "\t\r\n"
        items = string_list(whole, marks) if isinstance(whole, str) else []
        return test(part if isinstance(part, str) else "", list(map(fold, items)), marks)

    return contains


def _register_containment(infix: str, fold: Callable[[str], str]) -> None:
    def is_subset(part: str, items: list[str], separators: str) -> bool:
        wanted = set(map(fold, string_list(part, separators)))
        return wanted.issubset(items) if wanted else not part

    builtin(f"stringList{infix}Member")(_containing(lambda part, items, _: fold(part) in items, fold))
    builtin(f"stringList{infix}SubsetMatch")(_containing(is_subset, fold))


_register_containment("", str)
_register_containment("I", lower)


@builtin("stringListsIntersect", str, str, str, if_undefined=UNDEFINED)
def _string_lists_intersect(one: str, other: str, separators: str = "") -> Value:
    """Alone of its kind, this leaves white space on the items."""
    first, second = (set(_pieces(text, separators or SEPARATORS)) for text in (one, other))
    return any(first & second)
