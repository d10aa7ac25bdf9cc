import tomllib

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from gridherd.core.configuring import on_configure
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.toml.reading import read_settings
from gridherd.dialects.toml.syntax import Document, show_path, show_value
from gridherd.dialects.toml.tables import SECTIONS, differences, show_settings
from gridherd.model.settings import (
    Disabled,
    MachineAd,
    Manager,
    ParallelEnvironment,
    Queue,
    Resource,
    RunState,
    Setting,
    Settings,
    putting,
)
from gridherd.model.settings.defaults import DEFAULTS

NEW = Settings().edited(putting(*DEFAULTS))
SITE = """\
[queue."b.q"]
hostlist = ["@big", "node1"]
slots = 2
h_rt = 01:00:00
pe_list = ["mpi"]
complex_values = { licence = 3, exclusive = true, h_vmem = "4G" }
load_thresholds = "np_load_avg=1.75"
on.node1.slots = 8

[queue."b.q".on."@big"]
rerun = true

[hostgroup."@big"]
hostlist = ["node2"]

[complex]
licence = { type = "INT", consumable = "JOB" }
rack = { type = "STRING" }

[quota.per_user]
description = 'Zoë says "two"'
limit = ["users {*} to slots=2"]

[host.node2.complex_values]
gpu = "2(a b)"

[ckpt.save]
signal = "USR2"

[userset.team]
entries = ["ann", "@staff"]

[project.p]
acl = ["team"]

[user.ann]
default_project = "p"

[scheduler]
policy = "easy"
params = { MONITOR = true }

[roles]
managers = ["ann", "owner"]
"""


def propose(text, settings=NEW, hosts=()):
    return read_settings(text, "site.toml", settings, hosts, "owner")


def applied(text, settings=NEW):
    return settings.edited(propose(text, settings).edits())


def test_tables_may_come_in_any_order_and_the_core_takes_them(cluster):
    on_configure(cluster.state, propose(SITE, cluster.state.settings).edits(), cluster.now)
    settings = cluster.state.settings
    on_1, on_2 = (settings.values_on(settings.all(Queue)["b.q"], host) for host in ("node1", "node2"))
    assert (on_1.slots, on_1.rerun, on_2.slots, on_2.rerun) == (8, False, 2, True)
    assert on_1.h_rt == "01:00:00"
    assert on_1.complex_values == {"licence": "3", "exclusive": "true", "h_vmem": "4G"}
    assert (settings.all(Resource)["rack"].shortcut, settings.all(Resource)["rack"].relation) == (
        "rack",
        "==",
    )
    assert list(settings.all(Manager)) == ["ann"]


def test_a_hosts_own_value_wins_and_then_that_of_its_first_group():
    groups = "".join(f'hostgroup."@{name}".hostlist = ["n1", "n2"]\n' for name in "abc")
    values = 'on.n2.slots = 9\non."@b".slots = 1\non."@c" = { slots = 2, seq_no = 5 }\non."@a".slots = 3'
    site = applied(f"{groups}[queue.q]\n{values}")
    found = [site.values_on(site.all(Queue)["q"], host) for host in ("n1", "n2", "n3")]
    assert [(on.slots, on.seq_no) for on in found] == [(1, 5), (9, 5), (None, 0)]


def test_what_is_shown_changes_nothing_here_and_copies_all_to_a_new_cluster():
    site = applied(SITE)
    shown = show_settings(site)
    again = propose(shown, site)
    assert (again.edits(), again.not_honoured) == ({}, [])
    assert show_settings(applied(shown)) == shown
    assert tomllib.loads(shown)["queue"]["b.q"]["on"] == {"node1": {"slots": 8}, "@big": {"rerun": True}}


def test_each_kind_of_setting_has_a_table_and_states_have_none():
    kinds = {kind.__name__ for kind in Setting.__subclasses__() if kind is not RunState}
    others = {"Manager", "Operator", "MachineAd", "Route", "SitePolicy", "Issuer"}
    # The last two are no part of the text: only joining and removing change them.
    others |= {"AdminHost", "SubmitHost", "Member", "Invitation"}
    assert kinds == {form.kind.__name__ for form in SECTIONS.values()} | others
    assert show_settings(NEW.edited(putting(Disabled("all.q@node1")))) == show_settings(NEW)


def test_what_a_file_does_not_name_stays():
    site = applied(SITE)
    (change,) = differences(site, applied('[queue."b.q"]\nslots = "auto"\nseq_no = 0', site))
    assert (change.table, change.before, change.after) == ('queue."b.q"', {"slots": 2}, {"slots": "auto"})


def test_objects_and_a_hosts_values_are_removed_on_request():
    text = '[pe.smp]\nremove = true\n[queue]\n"all.q".pe_list = []\n"b.q".on.node1.remove = true'
    after = applied(text, applied(SITE))
    assert list(after.all(ParallelEnvironment)) == ["mpi"]
    assert list(after.all(Queue)["b.q"].overrides) == ["@big"]
    assert propose(text, after).edits() == {}


def test_the_user_is_told_of_values_without_effect_and_of_idle_hosts():
    ((place, words),) = propose(SITE).not_honoured
    assert place.line == 7 and "load_thresholds np_load_avg=1.75 is stored, but has no effect" in words
    assert "Jobs will wait" in propose('queue."all.q".hostlist = []', hosts=["node1"]).notes[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('queue."al.q".slots = 3', 'it is new, and has no hosts; did you mean "all.q"?'),
        ("host.Node1.complex_values.slots = 3", 'nothing runs there yet: Node1; did you mean "node1"?'),
        ('quota.q.limit = "queues al.q to slots=1"', 'al.q matches no queue; did you mean "all.q"?'),
        ('quota.q.limit = "users {!@team} to slots=1"', "@team matches no access list"),
        ('quota.q.limit = "users ann projects * pes m* hosts @allhosts,n7 to slots=1"', None),
    ],
)
def test_a_misspelt_name_that_is_no_error_draws_a_warning(text, words):
    proposal = propose(text, applied('hostgroup."@allhosts".hostlist = ["node1"]'), ["node1"])
    said = [*proposal.notes, *(reason for _, reason in proposal.not_honoured)]
    assert [line.endswith(words) for line in said] == ([True] if words else [])


def test_a_file_from_another_editor_is_the_same_file():
    assert propose("\ufeff" + SITE.replace("\n", "\r\n")).edits() == propose(SITE).edits()


@pytest.mark.parametrize(
    ("text", "words", "line"),
    [
        ("\n[schedular]", 'did you mean "scheduler"?', 2),
        ("[scheduler]\n# policy\npolcy = 1", 'did you mean "policy"?', 3),
        ('[scheduler]\npolicy = "fairshare"', 'did you mean "fair_share"?', 2),
        ('[pe.mpi]\nallocation_rule = "fillup"', 'did you mean "$fill_up"?', 2),
        ("[pe.mpi]\nSlots = 1", 'did you mean "slots"?', 2),
        ("[queue.all.q]\nslots = 1", 'as in [queue."all.q"]', 1),
        ('[queue.q]\nhostlist = [\n"a", # ]\n]\npe_list = ["mpl"]', 'did you mean "mpi"?', 5),
        ("[queue.q]\nslots = 1\npriority = 99", "from -20 to 20", 3),
        ("[queue.q]\nslots = -1", '"-1"', 2),
        ("[queue.q]\nslots = true", "not true", 2),
        ('[cluster]\nmailer = ["a", "b"]', "one value", 2),
        ('[queue.q]\ncomplex_values = { arch = "a b" }', "only in brackets", 2),
        ('[queue.q]\n[queue.q.on.n]\ncomplex_values.h_vmem = "lots"', "not a memory value", 3),
        ('[queue.q.on.n]\nhostlist = ["a"]', "single hosts", 2),
        ('[queue."a b"]\nslots = 1', "not a valid name", 1),
        ("[queue]\nslots = 1", "a table is expected", 2),
        ("\n[pe.mpi]\nremove = true", 'still referenced in queue "all.q"', 2),
        ("[pe.mpi]\nremove = true\nslots = 1", "no other key", 2),
        ("[complex.slots]\nremove = true", "built in", 1),
        ('[complex.x]\nshortcut = "mf"', 'shortcut of "mem_free"', 2),
        ('[quota.q]\nlimit = ["user ann to slots=1"]', 'did you mean "users"?', 2),
        ('[roles]\nmanagers = ["@all"]', "not a user's name", 2),
        ("[roles]\nmanagers = true", "it takes a list", 2),
        ('[queue.q.on.a]\nprolog = "/bin/x],[b=/bin/y"', "square bracket", 2),
        ('[queue.q]\nhostlist = ["node[1-4]"]', "without patterns or ranges", 2),
        pytest.param("[pe.mpi]\nslots = 0x" + "f" * 5000, "digits", 2, id="huge number"),
        ("[scheduler]\npolicy = easy", "needs straight quotes", 2),
        ('[scheduler]\npolicy = "easy', "not TOML", 2),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, words, line):
    with pytest.raises(BadFile) as error:
        propose(text)
    assert words in str(error.value) and str(error.value).endswith(f"(site.toml:{line})")


TRICKY = st.text("ab.\"'[]{}#\\\n é=", max_size=6)
KEYS = st.sampled_from(sorted({"on", "limit", "remove"}.union(*(f.attributes for f in SECTIONS.values()))))
VALUES = st.recursive(
    st.booleans() | st.integers(-1, 9) | TRICKY | st.sampled_from(["auto", "NONE", "mpi", "slots", "1G"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS | TRICKY, inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(TRICKY, VALUES, min_size=1, max_size=4))
def test_any_table_reads_back_and_each_key_has_its_line(table):
    text = "x = '''\n[not.a.table]\n'''\n[t]\n"
    text += "".join(f"{show_path((key,))} = {show_value(value)}\n" for key, value in table.items())
    document = Document(text, "f")
    assert document.root["t"] == table
    assert [document.place(("t", key)).line for key in table] == list(range(5, 5 + len(table)))


@limits(max_examples=25)
@given(st.data())
def test_any_value_is_refused_with_its_place_or_shown_again(data):
    for section, form in SECTIONS.items():
        key = data.draw(st.sampled_from([*form.attributes, "on", "limit"]))
        header = f"{section}.x" if form.name_attribute else section
        try:
            shown = show_settings(applied(f"[{header}]\n{key} = {show_value(data.draw(VALUES))}"))
        except BadFile as error:
            assert "(site.toml:" in str(error)
        else:
            assert tomllib.loads(shown)[section]


def test_a_machine_ad_takes_values_and_expressions_and_shows_them_again():
    site = applied(
        '[machine.global]\nSite = "a \\"b\\""\nSpeed = 1.5\nRacks = [1, "b"]\n'
        'Big = { expression = "Memory>9" }\n'
    )
    assert site.all(MachineAd)["global"].attributes == {
        "Site": '"a \\"b\\""',
        "Speed": "1.5",
        "Racks": '{ 1,"b" }',
        "Big": "Memory > 9",
    }
    assert propose(show_settings(site), site).edits() == {}
    (changed,) = propose("[machine.global]\nspeed = 2\nSite = { remove = true }", site).edits().values()
    assert list(changed.attributes) == ["Racks", "Big", "speed"]


@pytest.mark.parametrize(
    "line", ["Start = false", 'A = { expression = "TARGET.Owner" }', 'A = { expression = "1 +" }']
)
def test_a_machine_attribute_that_would_not_work_is_refused_with_its_line(line):
    with pytest.raises(BadFile, match=":2"):
        applied(f"[machine.global]\n{line}")
