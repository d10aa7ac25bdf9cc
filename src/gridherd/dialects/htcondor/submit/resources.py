"""Rules for what a job asks for, and for the attributes that the user names."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from gridherd.classad import is_name, quote
from gridherd.dialects.htcondor.submit.commands import KIB, MIB, Attributes, Commands, Rule
from gridherd.dialects.htcondor.submit.templates import closing_brackets
from gridherd.model.condor.job_ad import is_kept_by_server

_LIMIT = re.compile(r"[a-z_]\w*(?:\.[a-z_]\w*)?(?::(?:\d++\.?\d*|\.\d+))?", re.ASCII)
_STANDARD = ("request_cpus", "request_gpus", "request_memory", "request_disk")
_FOR_A_HOLD = ("jobstatus", "holdreason", "holdreasoncode")
_MISSPELT = ("request_cpu", "request_gpu")


def memory(commands: Commands) -> Attributes:
    """`request_memory = 1G, 4G` is short for a request and its retries."""
    first, *retries = _sizes(commands, "RequestMemory", "request_memory") or [""]
    retries = _sizes(commands, "RetryRequestMemory", "retry_request_memory") or retries
    increase = commands.text("retry_request_memory_increase")
    most = _sizes(commands, "MaxRequestMemory", "retry_request_memory_max")
    found = {"RequestMemory": first} if first else {}
    if (increase or most) and retries:
        raise commands.error("retry_request_memory cannot be used with its _increase or _max")
    if increase:
        if not most:
            raise commands.error("retry_request_memory_increase needs retry_request_memory_max")
        step = commands.size("NextRequestMemory", increase, MIB)
        following = f"RequestMemory + {step}" if step.isdigit() else step
        found |= {"NextRequestMemory": following, "MaxRequestMemory": most[0]}
        return found | {"RetryRequestMemory": "MIN({ NextRequestMemory,MaxRequestMemory })"}
    if retries := retries or most:
        found["RetryRequestMemory"] = commands.reread(
            "RetryRequestMemory", "{" + ",".join(retries) + "}"
        ).text
    return found


def _sizes(commands: Commands, attribute: str, command: str) -> list[str]:
    text = commands.text(command, attribute.lower())
    parts = _outer_parts(text) if "," in text else filter(None, [text])
    return [commands.size(attribute, part.strip(), MIB) for part in parts]


def _outer_parts(text: str) -> Iterator[str]:
    """Split at the commas that are outside brackets."""
    closing, start, skip_to = closing_brackets(text.translate(str.maketrans("{[]}", "(())"))), 0, 0
    for mark in re.finditer(r"[({\[,]", text):
        if (at := mark.start()) < skip_to:
            continue
        if mark[0] == ",":
            yield text[start:at]
            start = at + 1
        else:
            skip_to = closing.get(at, len(text))
    yield text[start:]


def disk(commands: Commands) -> Attributes:
    text = commands.text("request_disk", "requestdisk")
    return {"RequestDisk": commands.size("RequestDisk", text, KIB)} if text else {}


def requirements(commands: Commands) -> Attributes:
    if not (text := commands.expression("Requirements")):
        return {}
    named = {name for scope, name in commands.reread("Requirements", text).references if scope != "my"}
    for resource in "Memory", "Disk":
        if resource.lower() in named:
            commands.warn(
                f"your Requirements expression refers to TARGET.{resource}. This is obsolete. Set "
                f"request_{resource.lower()} and condor_submit will modify the Requirements expression "
                "as needed."
            )
    return {"Requirements": text}


def concurrency_limits(commands: Commands) -> Attributes:
    computed = commands.text("concurrency_limits_expr")
    limits = sorted(re.findall(r"[^\s,]+", commands.text("concurrency_limits").lower()))
    if computed and limits:
        raise commands.error("concurrency_limits and concurrency_limits_expr can't be used together")
    if computed:
        return {"ConcurrencyLimits": commands.canonical("ConcurrencyLimits", computed)}
    for limit in limits:
        if not _LIMIT.fullmatch(limit):
            raise commands.error(f"Invalid concurrency limit '{limit}'")
    return {"ConcurrencyLimits": quote(",".join(limits))} if limits else {}


def chosen_rules(names: Iterable[str]) -> list[Rule]:
    """A rule for each `request_x` and then each `MY.x` among the names, as the latter win."""
    requests: list[Rule] = []
    attributes: list[Rule] = []
    for name in names:
        if (key := name.lower()).startswith("my."):
            attributes.append(partial(_attribute, name[3:], key))
        elif key.startswith("request_") and key not in (*_STANDARD, "request_"):
            requests.append(partial(_request, "Request" + name[8:], key))
    return requests + attributes


def _request(attribute: str, key: str, commands: Commands) -> Attributes:
    if key in _MISSPELT:
        commands.warn(f"{key} is not a valid submit keyword, did you mean {key}s?")
        return {}
    return _attribute(attribute, key, commands) if commands.text(key) else {}


def _attribute(attribute: str, key: str, commands: Commands) -> Attributes:
    text = commands.text(key) or "undefined"
    if not is_name(attribute):
        raise commands.error(f"{attribute} is not a valid name for an attribute", key)
    if is_kept_by_server(attribute) and attribute.lower() not in _FOR_A_HOLD:
        commands.warn(f"{attribute} is left out: the server sets it")
        return {}
    return {attribute: commands.canonical(attribute, text)}


RULES: tuple[Rule, ...] = (memory, disk, requirements, concurrency_limits)
