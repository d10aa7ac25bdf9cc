"""Resources: the built-in ones, and reading and comparing their values."""

import operator
import re
from collections.abc import Callable

from gridherd.model.patterns import compile_expression
from gridherd.model.quantities import parse_duration, parse_size
from gridherd.model.settings import Consumed, Resource, ValueType

SLOTS, MEMORY, EXCLUSIVE, GPU = "slots", "mem_free", "exclusive", "gpu"
# Snakemake's plugin asks for a rule's disk by this name, and with `--default-resources` for 50 GB
# that no job needs. So it limits nothing until an amount is offered somewhere.
SCRATCH = "tscratch"
TIME_LIMITS = ("h_rt", "s_rt")
MEMORY_LIMITS = ("h_vmem", "h_rss", "h_data")
# Clients have many names for memory. All draw on the one pool that each host has.
MEMORY_SPELLINGS = (
    MEMORY,
    *MEMORY_LIMITS,
    *"virtual_free s_vmem s_rss s_data m_mem_free ram_free mem tmem".split(),
)
# The kernel enforces these, on each process by itself.
PROCESS_LIMITS = tuple("s_cpu h_cpu s_fsize h_fsize s_stack h_stack s_core h_core".split())
# Those that are multiplied by the job's slots on the host.
LIMITS_BY_SLOT = ("s_cpu", "h_cpu", "s_stack", "h_stack")
# The attributes of a queue that bound the request of the same name.
QUEUE_LIMITS = (*TIME_LIMITS, *MEMORY_LIMITS, *PROCESS_LIMITS)
TEXT_TYPES = (ValueType.STRING, ValueType.CSTRING, ValueType.RESTRING, ValueType.HOST)
MAX_DEVICES = 4096
# A quota that follows the host, as in `slots=$num_proc*2`.
DYNAMIC_LIMIT = re.compile(r"\$(\w+)(?:\*([0-9]{1,9}(?:\.[0-9]+)?))?")

RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _builtin(
    name: str, type: ValueType, shortcut: str = "", relation: str = "<=", **rest: object
) -> Resource:
    default = "NONE" if type in TEXT_TYPES else "0:0:0" if type is ValueType.TIME else "0"
    fields = {"shortcut": shortcut or name, "type": type, "relation": relation, "default": default} | rest
    return Resource(name, **fields)  # type: ignore[arg-type]


# The scheduler knows these by name, so they cannot be removed or given another type.
BUILT_IN = {
    resource.name: resource
    for resource in (
        *(_builtin(name, ValueType.MEMORY) for name in MEMORY_SPELLINGS),
        *(_builtin(name, ValueType.TIME) for name in TIME_LIMITS),
        *(_builtin(name, ValueType.TIME if "cpu" in name else ValueType.MEMORY) for name in PROCESS_LIMITS),
        _builtin(MEMORY, ValueType.MEMORY, "mf", consumed=Consumed.PER_SLOT),
        _builtin("virtual_free", ValueType.MEMORY, "vf"),
        _builtin(SLOTS, ValueType.INT, "s", consumed=Consumed.PER_SLOT, default="1"),
        _builtin(EXCLUSIVE, ValueType.BOOL, "excl", "EXCL", consumed=Consumed.PER_SLOT),
        _builtin("arch", ValueType.STRING, "a", "=="),
        _builtin("hostname", ValueType.HOST, "h", "=="),
        _builtin("qname", ValueType.STRING, "q", "=="),
        _builtin("num_proc", ValueType.INT, "p", "=="),
        _builtin("mem_total", ValueType.MEMORY, "mt"),
    )
}
DEFAULT_GPU = _builtin(GPU, ValueType.RSMAP, consumed=Consumed.PER_HOST)
# Per slot or per job, Canu would take it for a second kind of memory.
DEFAULT_SCRATCH = _builtin(SCRATCH, ValueType.MEMORY, consumed=Consumed.PER_HOST)

_TYPE_WORDS = {
    ValueType.TIME: ("a time", "seconds or hours:minutes:seconds"),
    ValueType.MEMORY: ("a memory", "a size such as 512M or 4G"),
    ValueType.BOOL: ("a boolean", "true or false"),
    ValueType.DOUBLE: ("a numeric", "a number such as 2.5"),
}


def pool_name(resource: str) -> str:
    return MEMORY if resource in MEMORY_SPELLINGS else resource


def is_consumable(resource: Resource) -> bool:
    return resource.consumed is not Consumed.NEVER or resource.name in MEMORY_SPELLINGS


def has_devices(resource: Resource) -> bool:
    """Whether its units have names. GPUs do even where a site counts them as plain integers."""
    return resource.type is ValueType.RSMAP or (
        resource.name == GPU and resource.type is ValueType.INT and is_consumable(resource)
    )


def number_of(resource: Resource, text: str) -> float:
    """Raises ValueError, in words that follow "attribute"."""
    try:
        match resource.type:
            case ValueType.TIME:
                return parse_duration(text)
            case ValueType.MEMORY:
                return parse_size(text)
            case ValueType.BOOL:
                return ("false", "true", "0", "1").index(text.lower()) % 2
        number = float(text)
        if not abs(number) < 1e15 or (resource.type is not ValueType.DOUBLE and number % 1 > 0):
            raise ValueError
        return number
    except ValueError:
        kind, example = _TYPE_WORDS.get(resource.type, ("an integer", "a whole number"))
        raise ValueError(
            f'"{resource.name}" is not {kind} value\nIt takes {example}, not "{text}".'
        ) from None


def check_value(resource: Resource, text: str) -> None:
    if resource.type in TEXT_TYPES:
        try:
            compile_expression(text)
        except ValueError as error:
            raise ValueError(f'"{resource.name}" is not a pattern: {error}') from None
    elif number_of(resource, text) < 0 and is_consumable(resource):
        raise ValueError(f'"{resource.name}" cannot be negative')


def devices_in(resource: Resource, offer: str) -> list[str]:
    """The names in an offer such as `2`, `2(a b)` or `4(0-3)`."""
    match = re.fullmatch(r"([0-9]{1,4})(?:\((.*)\))?", offer)
    if not match or int(match[1]) > MAX_DEVICES:
        raise ValueError(f'"{resource.name}" is not a count up to {MAX_DEVICES}, with perhaps its (names)')
    names = [] if match[2] else list(map(str, range(int(match[1]))))
    for word in (match[2] or "").split()[: MAX_DEVICES + 1]:
        span = re.fullmatch(r"([0-9]{1,4})-([0-9]{1,4})", word)
        names += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [word]
        if len(names) > MAX_DEVICES:
            break
    if len(names) != int(match[1]):
        raise ValueError(f'"{resource.name}" counts {match[1]} devices and names {len(names)}')
    return names


def capacity_of(resource: Resource, offer: str) -> float:
    return len(devices_in(resource, offer)) if has_devices(resource) else number_of(resource, offer)


def satisfies(resource: Resource, request: str, offer: str) -> bool:
    """For a resource that is not consumed."""
    if resource.type not in TEXT_TYPES:
        return RELATIONS[resource.relation](number_of(resource, request), capacity_of(resource, offer))
    if resource.type in (ValueType.CSTRING, ValueType.HOST):
        request, offer = request.lower(), offer.lower()
    return compile_expression(request)(offer) != (resource.relation == "!=")
