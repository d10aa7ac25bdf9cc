"""From RSL to a job, as the client wants it. The site's policy comes later, in `core.site`."""

import os
from posixpath import join
from typing import NamedTuple

from msgspec.structs import replace

from gridherd import classad
from gridherd.classad import quote
from gridherd.dialects.gram import syntax
from gridherd.dialects.gram.attributes import Attributes, relations_of
from gridherd.dialects.gram.context import Context
from gridherd.dialects.gram.errors import Code, GramError
from gridherd.dialects.gram.files import FileCheck, Files, within
from gridherd.dialects.gram.overrides import overridden
from gridherd.dialects.gram.resources import Layout, demands, layout_of, overuse, process_limits
from gridherd.dialects.gram.substitution import Scope
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.dialects.htcondor.quoting import join_arguments, join_environment
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.columns import from_columns
from gridherd.model.condor.procs import Universe
from gridherd.model.grid import Gram, Grid, Ruling
from gridherd.model.refusals import Refused
from gridherd.model.settings import SitePolicy
from gridherd.model.spec import JobSpec

EVENT_LOG = "events.log"
_TWO_PHASE_SECONDS = 60
_EXPIRATION_SECONDS = 14_400
# No RSL can hold it.
_NOT_YET_KNOWN = "\0"
# An override adds to these, so that it cannot undo the request's other attributes.
_JOINED = {"requirements": "&&", "periodicremove": "||"}


class Translation(NamedTuple):
    # In its `stage_out`, sources that have one destination are to be joined in their order.
    spec: JobSpec
    # For the site's `check_files`.
    checks: tuple[FileCheck, ...]
    # The seconds that the job waits for its commit.
    two_phase: int | None
    dry_run: bool
    # The seconds from the job's end to the removal of its own directory.
    expiration: int


def translate(rsl: str, context: Context, site: SitePolicy) -> Translation:
    """Raises GramError."""
    # Imported late, with lark: most clusters never see RSL.
    from gridherd.dialects.gram import grammar

    tree = grammar.parse(rsl)
    scratch = _scratch(tree, context, site)
    given = _attributes(tree, context, site, scratch)
    _check(given, context, site)
    layout = layout_of(given, site)
    files = Files(given, context, layout)
    if not site.shared_filesystem:
        files.check_portable(scratch)
    ad = _program(given, files, layout, site) | demands(given)
    ad["Environment"] = quote(join_environment(_environment(given, context, scratch)))
    ad["UserLog"] = quote(join(context.directory, EVENT_LOG))
    if project := given.word("project"):
        ad["ProjectName"] = quote(project)
    try:
        ads = _ads(ad, files, overridden(given, site.allowed_overrides, context, files.directory))
        spec = spec_of(ads, context.origin)
    except (Refused, classad.BadExpression) as error:
        raise given.error("condorsubmit", str(error)) from None
    queues, limits = tuple(given.words("queue")), process_limits(given, layout)
    spec = replace(spec, request=replace(spec.request, queues=queues, resources=limits))
    gram = Gram(
        rsl,
        context.directory,
        scratch,
        tuple(files.stage_in),
        tuple(files.stage_out),
        tuple(files.clean_up),
        overuse(given),
    )
    spec = replace(spec, grid=Grid(gram=gram), rulings=_of_scratch(given, scratch) if site.scratch else ())
    expiration = given.number("expiration", Code.RSL_SCHEDULER_SPECIFIC) or _EXPIRATION_SECONDS
    return Translation(spec, files.checks(), _two_phase(given), given.flag("dry_run"), expiration)


def _built_in(context: Context, site: SitePolicy) -> dict[str, str]:
    return {
        "HOME": context.home,
        "LOGNAME": context.user,
        "GLOBUS_ID": context.user,
        "GLOBUS_LOCATION": join(site.worker_software, "globus") if site.worker_software else "/usr",
        "GLOBUS_GRAM_JOB_CONTACT": context.unique,
        "GLOBUS_GRAM_JOB_ID": context.unique,
        "GLOBUS_CACHED_STDOUT": join(context.directory, "stdout"),
        "GLOBUS_CACHED_STDERR": join(context.directory, "stderr"),
        "GLOBUS_GATEKEEPER_HOST": context.host,
        "GLOBUS_HOST_OSNAME": "Linux",
        "GLOBUS_HOST_CPUTYPE": (site.arch or "X86_64").lower(),
    }


def _attributes(tree: syntax.Spec, context: Context, site: SitePolicy, scratch: str | None) -> Attributes:
    variables = _built_in(context, site) | ({"SCRATCH_DIRECTORY": scratch} if scratch else {})
    return Attributes(tree, Scope(variables), site.allowed_overrides)


def _scratch(tree: syntax.Spec, context: Context, site: SitePolicy) -> str | None:
    """The site's choice of where it lies comes before the request's."""
    name = f"gram_scratch_{context.unique}"
    if site.scratch:
        return join(site.scratch, name)
    if all(relation.key != "scratchdir" for relation in relations_of(tree)):
        return None
    # An attribute may use the variable before `scratch_dir` is given, so this is a first reading.
    ahead = _attributes(tree, context, site, _NOT_YET_KNOWN)
    if _NOT_YET_KNOWN in (parent := ahead.word("scratch_dir") or "."):
        raise ahead.error("scratch_dir", "scratch_dir cannot use $(SCRATCH_DIRECTORY)")
    return join(within(context.home, parent), name)


def _of_scratch(given: Attributes, scratch: str | None) -> tuple[Ruling]:
    instead = ", in place of its scratch_dir" * ("scratch_dir" in given)
    return (Ruling("scratch", f"its scratch directory is {scratch}{instead}"),)


def _check(given: Attributes, context: Context, site: SitePolicy) -> None:
    if "executable" not in given:
        raise GramError(Code.UNDEFINED_EXECUTABLE)
    if (user := given.word("username")) and user != context.user:
        raise given.error("username", f"it would run as {context.user}, not {user!r}", Code.INVALID_USER_NAME)
    if (queue := given.word("queue")) and site.queue not in (None, queue):
        raise given.error("queue", f"the site's queue is {site.queue}, not {queue!r}", Code.INVALID_QUEUE)
    # A job's state and its request are always saved.
    given.flag("save_state")
    given.flag("save_job_description")


def _two_phase(given: Attributes) -> int | None:
    if (given.word("two_phase") or "").lower() in ("yes", "no"):
        return _TWO_PHASE_SECONDS if given.flag("two_phase") else None
    return given.number("two_phase", Code.INVALID_TWO_PHASE, 0) or None


def _program(given: Attributes, files: Files, layout: Layout, site: SitePolicy) -> dict[str, str]:
    words = [files.executable, *given.words("arguments")]
    ad = {"JobUniverse": str(Universe.VANILLA.value), "Iwd": quote(files.directory)}
    if layout.nodes and site.mpi_script:
        words.insert(0, site.mpi_script)
        ad |= {"JobUniverse": str(Universe.PARALLEL.value), "WantIOProxy": "true"}
        ad |= {"JobRequiresSandbox": "true", "MinHosts": str(layout.nodes), "MaxHosts": str(layout.nodes)}
    ad |= {"Cmd": quote(words[0]), "Arguments": quote(join_arguments(words[1:])), "In": quote(files.stdin)}
    if files.stdin == os.devnull:
        ad["TransferIn"] = "false"
    return ad | {"RequestCpus": str(layout.cpus)}


def _environment(given: Attributes, context: Context, scratch: str | None) -> dict[str, str]:
    variables = {"HOME": context.home, "LOGNAME": context.user, "PATH": "/bin:/usr/bin"}
    variables["GLOBUS_GRAM_JOB_CONTACT"] = context.unique
    if scratch:
        variables["SCRATCH_DIRECTORY"] = scratch
    for name, value in given.pairs("environment"):
        if not name or "=" in name:
            raise given.error("environment", f"a variable cannot be named {name!r}")
        variables[name] = value
    if paths := given.words("library_path"):
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, [variables.get("LD_LIBRARY_PATH"), *paths]))
    return variables


def _ads(ad: dict[str, str], files: Files, overrides: dict[str, str]) -> ProcAds:
    columns: dict[str, str | list[str | None] | None] = {**ad}
    for name, paths in ("Out", files.stdout), ("Err", files.stderr):
        columns[name] = [quote(path) for path in paths]
        columns[f"Transfer{name}" if paths[0] == os.devnull else f"Stream{name}"] = "false"
    spellings = {name.lower(): name for name in columns}
    for spelling, text in overrides.items():
        name = spellings.get(spelling.lower(), spelling)
        operator = _JOINED.get(name.lower())
        columns[name] = f"({ad[name]}) {operator} ({text})" if operator and name in ad else text
        if name in ("In", "Out", "Err"):
            columns.pop(f"Transfer{name}", None)
    for name in "Requirements", "PeriodicRemove":
        if isinstance(expression := columns.get(name), str):
            columns[name] = classad.parse(expression).text
    return from_columns(len(files.stdout), columns)
