"""What makes the site's policy valid, and what its values mean."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gridherd.model.quantities import parse_duration
from gridherd.model.settings import Settings, SitePolicy

LONGEST_LIMIT = 10 * 365 * 86400
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([dhms]) ?")
_WORD = re.compile(r"\w[\w.+-]{0,199}", re.ASCII)
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_COMMAND = re.compile(r"\+?[A-Za-z_][\w.]*", re.ASCII)

# The keys under `[site]` that lead to a fault, and the fault.
Fault = tuple[tuple[str, ...], str]


def parse_limit(text: str) -> int:
    """In seconds. Raises ValueError."""
    try:
        parts = [] if len(text) > 40 or _PART.sub("", text.lower()) else _PART.findall(text.lower())
        seconds = sum(float(count) * _UNITS[unit] for count, unit in parts) if parts else parse_duration(text)
    except ValueError:
        raise ValueError(f'"{text}" is not a time such as "48h", "1d12h", "90m" or "48:00:00"') from None
    if not 1 <= seconds <= LONGEST_LIMIT:
        raise ValueError('it must be from 1 s to 10 years; to have no limit, write ""')
    return int(seconds)


def group_of(site: SitePolicy, user: str) -> str | None:
    matches = (group for pattern, group in site.groups.items() if fnmatchcase(user, pattern))
    return site.groups.get(user) or next(matches, None)


def faults_of_site(site: SitePolicy, settings: Settings) -> Iterator[Fault]:
    yield from _faults_in_paths(site)
    yield from _faults_in_names(site)
    for key in "max_run_time", "max_queue_time":
        try:
            if text := getattr(site, key):
                parse_limit(text)
        except ValueError as error:
            yield (key,), str(error)
    if site.mpi_script and (other := settings.cluster.mpi_script) and other != site.mpi_script:
        yield ("mpi_script",), f'the cluster\'s mpi_script is "{other}"; there is one script, so empty either'


def _faults_in_names(site: SitePolicy) -> Iterator[Fault]:
    names: list[tuple[tuple[str, ...], str | None]] = [
        *(((key,), getattr(site, key)) for key in ("queue", "arch", "opsys")),
        *((("groups", pattern), group) for pattern, group in site.groups.items()),
    ]
    for keys, name in names:
        if name is not None and not _WORD.fullmatch(name):
            yield keys, f'"{name}" is not a name: use letters, digits and . _ + -'
    for pattern in site.groups:
        if not re.fullmatch(r"\S+", pattern) or not pattern.isprintable():
            yield ("groups", pattern), 'this is not a login name, or a pattern such as "cms*"'
    for name, value in site.environment.items():
        if not _VARIABLE.fullmatch(name):
            yield ("environment", name), "this is not the name of a variable"
        elif not value.isprintable():
            yield ("environment", name), "it holds a control character, or is not UTF-8"
    for command in site.allowed_overrides:
        if not _COMMAND.fullmatch(command):
            yield ("allowed_overrides",), f'"{command}" is not the name of a submit command'


def _faults_in_paths(site: SitePolicy) -> Iterator[Fault]:
    paths = {key: getattr(site, key) for key in ("scratch", "mpi_script", "worker_software", "usage_records")}
    paths["wrapper"] = site.wrapper[0] if site.wrapper else None
    for key, text in *paths.items(), *(("wrapper", word) for word in site.wrapper):
        if text and not text.isprintable():
            yield (key,), "it holds a control character, or is not UTF-8"
    for key, path in paths.items():
        if path is not None and not path.startswith("/"):
            yield (key,), f'"{path}" is not an absolute path'
    # Lists of files to transfer are split at commas, and a library path at colons.
    for key, separator in ("scratch", ","), ("worker_software", ":"):
        if separator in (paths[key] or ""):
            yield (key,), f'it cannot hold "{separator}"'
