"""`qconf` on the settings that are edited as a whole: complexes, quota sets and the two configurations."""

import os.path

from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.complexes import read_resources, show_resources
from gridherd.dialects.gridengine.config.quota_sets import read_quota_sets, show_quota_sets
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.master.commands.call import Call
from gridherd.master.commands.qconf_objects import QUOTAS, configure
from gridherd.model.resources import BUILT_IN, GPU, SCRATCH
from gridherd.model.settings import GLOBAL, Edits, QuotaRule, QuotaSet, Resource, Setting, putting
from gridherd.scheduler.quotas import can_be_limited
from gridherd.wire import frames

EDITED = "the edited text"
_NO_LOCAL = "error: gridherd has only the global configuration, and none for single hosts"


def show_complexes(call: Call) -> None:
    call.put(frames.STDOUT, show_resources(call.engine.state.settings.all(Resource).values()))


def load_complexes(call: Call, path: str | None = None) -> None:
    """The built-in ones stay even if the file lacks them, as one from Grid Engine does."""
    known = call.engine.state.settings.all(Resource)
    text = call.edited(show_resources(known.values())) if path is None else call.read_file(path)
    resources = read_resources(text, path or EDITED)
    _replace_all(
        call,
        Resource,
        list(resources),
        [name for name in known if name not in (*BUILT_IN, GPU, SCRATCH)],
        "complex entry",
    )
    if urgent := [
        r.name for r in resources if r.inert and (r.name not in known or known[r.name].inert != r.inert)
    ]:
        call.err(f"warning: stored, but without effect in gridherd: the urgency of {', '.join(urgent)}")


def show_scheduler(call: Call) -> None:
    call.put(frames.STDOUT, _scheduler_text(call))


def load_scheduler(call: Call, path: str | None = None) -> None:
    text = call.edited(_scheduler_text(call)) if path is None else call.read_file(path)
    configure(call, putting(objects.SCHEDULER.read(text, path or EDITED)), objects.SCHEDULER)
    if unknown := set(call.engine.state.settings.scheduler.params) - set(objects.SCHEDULER_PARAMETERS):
        call.err(f"warning: stored, but without effect in gridherd: the params {', '.join(sorted(unknown))}")
    if not call.engine.state.settings.scheduler.max_reservation:
        call.err("warning: with max_reservation 0 nothing is reserved, so wide jobs can starve")
    call.err("changed scheduler configuration")


def show_cluster(call: Call, name: str = GLOBAL) -> None:
    call.out(_cluster_text(call, name))


def load_cluster(call: Call, path: str) -> None:
    text = call.read_file(path)
    # To Grid Engine the file's name is the host's.
    if os.path.basename(path) != GLOBAL and f"#{GLOBAL}:" not in text[:20]:
        raise CommandError(f'{_NO_LOCAL}; name the file "{GLOBAL}"')
    _store_cluster(call, text, path)


def edit_cluster(call: Call, name: str = GLOBAL) -> None:
    _store_cluster(call, call.edited(_cluster_text(call, name)), EDITED)


def show_quotas(call: Call, names: str = "") -> None:
    if not (found := _quota_sets(call, names)):
        raise CommandError(QUOTAS.unknown)
    call.put(frames.STDOUT, show_quota_sets(found))


def add_quotas(call: Call, path: str) -> None:
    _add_quotas(call, read_quota_sets(call.read_file(path), path))


def edit_new_quotas(call: Call, names: str = "template") -> None:
    templates = [
        QuotaSet(name, enabled=False, rules=(QuotaRule({}, {"slots": "0"}),)) for name in split_list(names)
    ]
    _add_quotas(call, read_quota_sets(call.edited(show_quota_sets(templates)), EDITED))


def replace_quotas(call: Call, path: str, names: str = "") -> None:
    given = read_quota_sets(call.read_file(path), path)
    wanted = split_list(names)
    if missing := set(wanted) - {quotas.name for quotas in given}:
        raise CommandError(f'error: there is no resource quota set "{min(missing)}" in {path}')
    _store_quotas(
        call, [quotas for quotas in given if quotas.name in wanted or not wanted], _quota_sets(call, names)
    )


def edit_quotas(call: Call, names: str = "") -> None:
    former = _quota_sets(call, names)
    _store_quotas(call, read_quota_sets(call.edited(show_quota_sets(former)), EDITED), former)


def _scheduler_text(call: Call) -> str:
    return objects.SCHEDULER.show(objects.SCHEDULER.texts(call.engine.state.settings.scheduler))


def _cluster_text(call: Call, name: str) -> str:
    if name != GLOBAL:
        raise CommandError(_NO_LOCAL)
    return f"#{GLOBAL}:\n{objects.CLUSTER.show(objects.CLUSTER.texts(call.engine.state.settings.cluster))}"


def _store_cluster(call: Call, text: str, path: str) -> None:
    configure(call, putting(objects.CLUSTER.read(text, path)), objects.CLUSTER)
    call.err(f'{call.who} modified "{GLOBAL}" in configuration list')


def _quota_sets(call: Call, names: str) -> list[QuotaSet]:
    known = call.engine.state.settings.all(QuotaSet)
    return [quotas for name, quotas in known.items() if not names or name in split_list(names)]


def _add_quotas(call: Call, given: list[QuotaSet]) -> None:
    if not given:
        raise CommandError(QUOTAS.unknown)
    for quotas in given:
        if quotas.name in call.engine.state.settings.all(QuotaSet):
            raise CommandError(f'{QUOTAS.noun} "{quotas.name}" already exists')
    _store_quotas(call, given, [])


def _store_quotas(call: Call, given: list[QuotaSet], former: list[QuotaSet]) -> None:
    _replace_all(call, QuotaSet, list(given), [quotas.name for quotas in former], QUOTAS.noun)
    known = call.engine.state.settings.all(Resource)
    limited = {name for quotas in given for rule in quotas.rules for name in rule.limits}
    if idle := sorted(name for name in limited if not can_be_limited(known[name])):
        call.err(f"warning: only consumables have quotas, so these limits have no effect: {', '.join(idle)}")


def _replace_all(
    call: Call, kind: type[Setting], given: list[Setting], removable: list[str], noun: str
) -> None:
    known = call.engine.state.settings.all(kind)
    edits: Edits = {(kind, name): None for name in removable}
    edits = {
        key: setting for key, setting in (edits | putting(*given)).items() if known.get(key[1]) != setting
    }
    configure(call, edits)
    # Grid Engine reports quota sets on standard output, and all else on standard error.
    say = call.out if kind is QuotaSet else call.err
    for (_, name), setting in edits.items():
        words = (
            'removed "{}" from'
            if setting is None
            else 'modified "{}" in'
            if name in known
            else 'added "{}" to'
        )
        listed = noun if setting else noun.removesuffix(" entry")
        say(f"{call.who} {words.format(name)} {listed} list")
    if not edits:
        say(f"the {noun} list has not been changed")
