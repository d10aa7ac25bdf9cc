"""What `sbatch` is told, and what it answers."""

import math
import re
import shlex
from collections.abc import Iterable

from gridherd.model.attempts import Grant
from gridherd.model.routing import Routing
from gridherd.model.settings import Route

# By their long names. None for one that takes no value.
Options = dict[str, str | None]

# A route would lose track of its jobs, or run one twice or in another shape, if these were changed.
_RESERVED = """
    array chdir cpus-per-task error help input job-name no-requeue ntasks ntasks-per-node open-mode output
    parsable quiet requeue tasks-per-node test-only usage version wait wrap
""".split()
_LONG_NAMES = dict(
    pair.split("=")
    for pair in """
        A=account a=array B=extra-node-info b=begin C=constraint c=cpus-per-task D=chdir d=dependency e=error
        F=nodefile G=gpus H=hold h=help i=input J=job-name k=no-kill L=licenses M=clusters m=distribution
        N=nodes n=ntasks O=overcommit o=output p=partition Q=quiet q=qos S=core-spec s=oversubscribe t=time
        V=version v=verbose W=wait w=nodelist x=exclude
    """.split()
)
# Slurm keeps only the last of a repeated option, so what several places ask for is joined.
_JOINERS = {"gres": ",", "licenses": ",", "constraint": "&"}
_COUNTED = {"gres": "gres", "license": "licenses"}
_OPTION = re.compile(
    r"--(?P<long>[a-z][a-z0-9_-]*)(?:=(?P<value>.*))?|-(?P<short>[A-Za-z])(?P<rest>.+)?", re.S
)
_MIB = 2**20

# Slurm has queued nothing, and has room again once some jobs have ended.
_FULL = re.compile(
    r"(Grp|Max)SubmitJob|job queue full|temporarily (unable|unavailable)|Unable to create job record", re.I
)
_PASSING = re.compile(
    r"Unable to contact|timed out|Zero Bytes|Communication \w+ failure|Message (send|receive) failure"
    r"|Connection (refused|reset)|Transport endpoint|Unexpected (message|missing socket)|Insane message"
    r"|authentication|munge|standby mode|try again|RPC rate limit|backoff|submissions disabled"
    r"|partition not available|nodes are busy|I/O error writing|configuration (source|file)",
    re.I,
)


class Inexpressible(ValueError):
    pass


def directives(lines: Iterable[str]) -> Options:
    """Each line holds options as they would follow `#SBATCH`."""
    options: Options = {}
    for line in lines:
        try:
            words = shlex.split(line.strip().removeprefix("#SBATCH"))
        except ValueError as error:
            raise Inexpressible(f"the directive {line!r} has an open quote or escape") from error
        while words:
            found = _OPTION.fullmatch(word := words.pop(0))
            name = found and (found["long"] or _LONG_NAMES.get(found["short"]))
            if not found or not name:
                raise Inexpressible(f"{word!r} in the directive {line!r} is not an option of sbatch")
            value = found["value"] if found["long"] else found["rest"]
            if value is None and words and not words[0].startswith("-"):
                value = words.pop(0)
            _add(options, _unreserved(name), value)
    if (clusters := cluster_of(options)) is not None and (clusters == "all" or "," in clusters):
        raise Inexpressible("--clusters must name one cluster; make a route for each")
    return options


def cluster_of(options: Options) -> str | None:
    return options.get("clusters", options.get("cluster"))


def _unreserved(name: str) -> str:
    # sbatch takes any unambiguous beginning of a name for the whole.
    if reserved := next((whole for whole in _RESERVED if whole.startswith(name)), None):
        raise Inexpressible(f"a route cannot pass on --{reserved}, as gridherd must control it")
    return name


def _add(options: Options, name: str, value: str | None) -> None:
    if name in _JOINERS and (earlier := options.get(name)) and value:
        value = earlier + _JOINERS[name] + value
    options[name] = value


def _resource(target: str, value: str) -> Options:
    """`target` is `gres/NAME`, `license/NAME`, `feature/NAME` or the long name of an option."""
    kind, _, name = target.partition("/")
    if kind in _COUNTED and name:
        count = {"true": "1", "false": "0"}.get(value.lower(), value)
        if not re.fullmatch(r"[0-9]+[KMGTPkmgtp]?", count):
            raise Inexpressible(f"Slurm counts {target} in whole numbers, and {value!r} is not one")
        return {} if count == "0" else {_COUNTED[kind]: f"{name}:{count}"}
    if kind == "feature" and name:
        return {} if value.lower() in ("false", "0") else {"constraint": name}
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", option := target.removeprefix("--")) or "clusters".startswith(
        option
    ):
        raise Inexpressible(f"{target!r} is not gres/NAME, license/NAME, feature/NAME or an option of sbatch")
    return {_unreserved(option): value}


def check(route: Route) -> None:
    """Raises `Inexpressible` if the route could send no job, or none that asks for some resource."""
    directives(route.directives)
    for target in route.resources.values():
        _resource(target, "1")


def _layout(slots: int, routing: Routing) -> Options:
    options: Options = {"ntasks": str(slots)}
    if routing.per_host is None:
        return options | ({"spread-job": None} if routing.spread else {})
    if slots <= routing.per_host:
        return options | {"nodes": "1"}
    return options | {"nodes": str(-(-slots // routing.per_host)), "ntasks-per-node": str(routing.per_host)}


def _requests(grant: Grant, routing: Routing, notify: bool) -> Options:
    options, limits = _layout(grant.slots, routing), grant.limits
    seconds = limits.hard_time
    if seconds is not None and notify:
        seconds += limits.grace
    elif seconds is None and limits.soft_time is not None:
        seconds = limits.soft_time + limits.grace
    if seconds is not None and math.isfinite(seconds):
        # In minutes, of which 0 would mean no limit.
        options["time"] = str(max(1, math.ceil(seconds / 60)))
    if routing.memory_per_slot:
        options["mem-per-cpu"] = f"{-(-routing.memory_per_slot // _MIB)}M"
    if routing.gpus_per_host:
        # Unlike --gpus-per-node, this works with every select plugin.
        options["gres"] = f"gpu:{routing.gpus_per_host}"
    if routing.exclusive:
        options["exclusive"] = None
    for target, wanted in routing.resources:
        for name, value in _resource(target, wanted).items():
            _add(options, name, value)
    return options


def arguments(
    route: Route, grant: Grant, *, tag: str, tasks: int, directory: str, log: str, notify: bool = False
) -> list[str]:
    """For tasks that Slurm numbers from 0. Raises `Inexpressible`."""
    assert grant.routing
    options: Options = {"parsable": None, "no-requeue": None, "job-name": tag, "chdir": directory}
    options |= {"output": log, "open-mode": "append"}
    if tasks > 1:
        options["array"] = f"0-{tasks - 1}"
    options |= {name: value for name in ("partition", "account") if (value := getattr(route, name))}
    options |= _requests(grant, grant.routing, notify)
    asked = tuple(options)
    # Last, so that one that lacks its value cannot swallow another option.
    for name, value in directives(route.directives).items():
        # They are defaults. By its beginning, --mem also gives way to --mem-per-cpu, which excludes it.
        if name in _JOINERS or not any(whole.startswith(name) for whole in asked):
            _add(options, name, value)
    return [f"--{name}" if value is None else f"--{name}={value}" for name, value in options.items()]


def job_id(stdout: str) -> int | None:
    """A federation adds its cluster's name, and a site's filter may print lines of its own."""
    ids = re.findall(r"^(?:Submitted batch job )?([0-9]+)(?:;\S+| on cluster \S+)?\s*$", stdout, re.M)
    return int(ids[-1]) if ids else None


def is_full(stderr: str) -> bool:
    return bool(_FULL.search(_verdict(stderr)))


def may_pass(stderr: str) -> bool:
    """Whether the same call could succeed later. It may even have queued the job."""
    return bool(_PASSING.search(_verdict(stderr)))


def _verdict(stderr: str) -> str:
    # sbatch retries by itself, so only its last line counts. That does not say which of a policy's limits.
    *earlier, last = stderr.strip().splitlines() or [""]
    return "\n".join([*earlier[-1:], last]) if "accounting/QOS policy" in last else last
