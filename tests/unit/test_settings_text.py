import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.dialects.gridengine.config import objects
from gridherd.dialects.gridengine.config.attributes import edit_attribute
from gridherd.dialects.gridengine.config.complexes import read_resources, show_resources
from gridherd.dialects.gridengine.config.quota_sets import read_quota_sets, show_quota_sets
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.model.resources import BUILT_IN
from gridherd.model.settings import HostGroup, RuleOverride, Settings, putting

QUEUE = """\
qname      b.q
hostlist   @all \\
           node9
slots      1,[node2=2], \\
           [@all=6]
pe_list    smp mpi,[node1=mpi smp]
complex_values  gpu=2(a b),h_vmem=1G,[node1=h_vmem=2G,mem_free=1G]
starter_method /bin/true,[node1=NONE]
tmpdir     /scratch
"""
QUOTAS = """\
{
   name         per_user
   description  "two each"
   enabled      TRUE
   limit        name bobs users bob,!@team to slots=1
   limit        users {*} hosts {*} to slots=2,h_vmem=4G
}
"""


def test_a_hosts_own_value_beats_its_groups():
    queue = objects.QUEUE.read(QUEUE, "file")
    settings = Settings().edited(putting(HostGroup("@all", hostlist=("node1", "node2"))))
    assert [settings.values_on(queue, host).slots for host in ("node1", "node2", "node9")] == [6, 2, 1]
    assert settings.values_on(queue, "node2").complex_values == {"gpu": "2(a b)", "h_vmem": "1G"}
    assert objects.QUEUE.without_effect(queue, None) == ["starter_method"]


def test_what_is_printed_reads_back_the_same():
    queue = objects.QUEUE.read(QUEUE, "file")
    assert objects.QUEUE.read(objects.QUEUE.show(objects.QUEUE.texts(queue)), "file") == queue
    assert show_quota_sets(read_quota_sets(QUOTAS, "file")) == QUOTAS
    assert {r.name: r for r in read_resources(show_resources(BUILT_IN.values()), "file")} == BUILT_IN


def test_a_file_from_another_editor_is_the_same_file():
    saved = "\ufeff# mine\r\n\r\n" + QUEUE.replace("\n", " \r\n").replace("slots   ", "SLOTS\t\xa0")
    assert objects.QUEUE.read(saved, "file") == objects.QUEUE.read(QUEUE, "file")


def test_an_environment_forbids_other_rules_unless_it_says_otherwise():
    assert (
        objects.PARALLEL_ENVIRONMENT.read("pe_name p", "f").override_allocation_rule is RuleOverride.FORBIDDEN
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qname q\nslots many", 'from string "many" (file:2)'),
        ("qname q\n\nslot 1", 'unknown attribute name "slot"; did you mean "slots"? (file:3)'),
        ("qname q\nslots 1\nslots 2", "given twice (file:3)"),
        ("qname q\nslots 1,[node1=2", "bracket"),
        ("qname q\nh_rt soon", "(file:2)"),
        ("slots 1", 'required attribute "qname" is missing'),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, message):
    with pytest.raises(BadFile) as error:
        objects.QUEUE.read(text, "file")
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("action", "name", "value", "place", "result"),
    [
        ("a", "pe_list", "p2", "", "smp mpi p2,[node1=mpi smp]"),
        ("d", "pe_list", "smp", "node1", "smp mpi,[node1=mpi]"),
        ("r", "pe_list", "p2", "", "p2,[node1=mpi smp]"),
        ("m", "slots", "3", "", "3,[@all=6],[node2=2]"),
        ("a", "slots", "[node3=5]", "", "1,[@all=6],[node2=2],[node3=5]"),
        ("d", "slots", "2", "node2", "1,[@all=6]"),
        ("m", "h_rt", "1:0:0", "node1", "INFINITY,[node1=1:0:0]"),
        ("d", "complex_values", "gpu", "", "h_vmem=1G,[node1=h_vmem=2G,mem_free=1G]"),
    ],
)
def test_changing_one_attribute(action, name, value, place, result):
    texts = objects.QUEUE.texts(objects.QUEUE.read(QUEUE, "file"))
    edit_attribute(objects.QUEUE, texts, action, name, value, place, "q")
    assert texts[name] == result


@pytest.mark.parametrize(
    ("before", "action", "value", "after", "notes"),
    [
        ("NONE", "m", "a.q=2", "a.q=2", ['"subordinate_list" of "q" is empty - Adding new element(s).']),
        (
            "a.q",
            "m",
            "b.q",
            "a.q b.q",
            ['Unable to find "b.q" in "subordinate_list" of "q" - Adding new element.'],
        ),
        ("a.q=2", "a", "b.q", "a.q=2 b.q", []),
        ("a.q=2,b.q", "d", "a.q", "b.q", []),
        ("a.q", "m", "slots=4(b.q:1:sr)", "slots=4(b.q:1:sr)", []),
    ],
)
def test_subordinates_are_a_list_unless_they_are_slotwise(before, action, value, after, notes):
    texts = {"subordinate_list": before}
    assert edit_attribute(objects.QUEUE, texts, action, "subordinate_list", value, "", "q") == notes
    assert texts == {"subordinate_list": after}


WORDS = "qname slots pe_list complex_values name limit users hosts to { } {*} [ ] = , \\ ( ) 1 a INT YES <="


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " ", "\n", "\n"]), max_size=25).map("".join))
def test_any_text_is_read_or_refused_with_its_place(text):
    for read, start in (
        (objects.QUEUE.read, "qname q\n"),
        (read_resources, ""),
        (read_quota_sets, "{\nname q\n"),
    ):
        try:
            assert read(start + text, "the-file") is not None
        except BadFile as error:
            assert "the-file" in str(error)
