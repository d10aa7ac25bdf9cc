"""How many slots a parallel job may have, and the rules that spread them over hosts."""

from gridherd.model.patterns import is_number

ONE_HOST, FILL_UP, ROUND_ROBIN = "$pe_slots", "$fill_up", "$round_robin"
MOST_SLOTS = 9_999_999

# The smallest and the largest count of each range that will do.
SlotRanges = tuple[tuple[int, int], ...]


def parse_rule(text: str) -> str:
    """The `$` may be left out, as a shell would eat it."""
    if is_number(text) and 0 < int(text) <= MOST_SLOTS:
        return str(int(text))
    if (rule := "$" + text.lower().removeprefix("$")) in (ONE_HOST, FILL_UP, ROUND_ROBIN):
        return rule
    rules = f"a number of slots a host, {ONE_HOST}, {FILL_UP} or {ROUND_ROBIN}"
    raise ValueError(f'"{text}" is not an allocation rule: {rules}')


def step_of(rule: str) -> int:
    """A job's slots are a multiple of this."""
    return int(rule) if rule.isdigit() else 1


def most_slots(ranges: SlotRanges, step: int, limit: float) -> int:
    """The largest count that will do, up to the limit, or 0."""
    best = 0
    for low, high in ranges:
        if (count := int(min(high, limit)) // step * step) >= low and count > best:
            best = count
    return best


def least_slots(ranges: SlotRanges, step: int) -> int:
    """The smallest count that will do, or 0."""
    return min((count for low, high in ranges if (count := low + -low % step) <= high), default=0)
