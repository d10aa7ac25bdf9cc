import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.core.configuring import on_configure
from gridherd.dialects.gridengine.config.importing import read_dump
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.model.resources import BUILT_IN
from gridherd.model.settings import (
    AccessList,
    HostSetting,
    Manager,
    Operator,
    ParallelEnvironment,
    Project,
    Queue,
    QuotaSet,
    Resource,
    User,
)

QUEUE = """\
qname            all.q
hostlist         @allhosts
slots            4,[big.example.org=16]
pe_list          orte
user_lists       team
complex_values   licence=2
load_thresholds  np_load_avg=1.75
prolog           /bin/true,[big.example.org=root@/sbin/wipe]
d_rt             INFINITY
"""
DUMP = {
    "a": QUEUE,
    "b/c/d": "group_name @allhosts\nhostlist big.example.org \\\n  small\n",
    "e": "pe_name orte\nslots 64\npe_name other\nslots 8\n",
    "f": "#name shortcut type relop requestable consumable default urgency\nlicence lic INT <= YES YES 0 0\n",
    "usersets/managers": "name team\ntype ACL\nfshare 0\noticket 0\nentries ann\n",
    "g": "name p\noticket 0\nfshare 5\nacl team\nxacl NONE\n",
    "h": "name ann\noticket 0\nfshare 0\ndelete_time 0\ndefault_project p\n",
    "i": "{\nname q\nenabled TRUE\nlimit hosts big.example.org to slots=2\n}\n",
    "j": "#global:\nmailer /bin/mail\nmax_jobs 7\n",
    "k": "algorithm default\nhalftime 24\n",
    "l": "hostname big.example.org\ncomplex_values slots=16\nload_values cpu=1\n",
    "qconf-sm.txt": "ann\nowner\n",
    "operators": "no operator defined\n",
}


def propose(cluster, files, hosts=None):
    return read_dump(files, cluster.state.settings, hosts or cluster.state.hosts.keys(), "owner")


def load(cluster, files):
    on_configure(cluster.state, (proposal := propose(cluster, files)).edits(), cluster.now)
    return cluster.state.settings, {str(place): words for place, words in proposal.not_honoured}


def test_files_are_known_by_their_content_and_load_in_any_order(cluster):
    settings, _ = load(cluster, DUMP)
    kinds = AccessList, Project, User, QuotaSet, Manager, Operator
    assert [list(settings.all(kind)) for kind in kinds] == [["team"], ["p"], ["ann"], ["q"], ["ann"], []]
    assert set(settings.all(ParallelEnvironment)) == {"smp", "mpi", "orte", "other"}
    assert settings.values_on(settings.all(Queue)["all.q"], "big.example.org").slots == 16
    assert (settings.cluster.max_jobs, settings.scheduler.halftime) == (7, 24)
    assert propose(cluster, DUMP).edits() == {}


def test_files_from_another_editor_are_the_same_files(cluster):
    saved = {path: "\ufeff" + text.replace("\n", " \r\n") + "\r\n" for path, text in DUMP.items()}
    assert propose(cluster, saved).edits() == propose(cluster, DUMP).edits()


def test_what_cannot_be_honoured_is_listed_and_the_rest_loads(cluster):
    more = {
        "night": "calendar_name night\nyear NONE\nweek mon-fri=6-20\n",
        "tree": "id=0\nname=Root\ntype=0\nshares=1\nchildnodes=NONE\n",
        "big": "#big:\nmax_jobs 1\n",
        "admin_hosts": "big\n",
        "README": "Saved on Monday by Zo\udceb.\nhostname and all.\n",
        "core": "\0\1\2",
        "lost.q": "",
        "so": "",
    }
    settings, listed = load(cluster, DUMP | more)
    expected = {
        "a:7": "load_thresholds",
        "a:8": "root@/sbin/wipe on big.example.org is left out",
        "a:9": "d_rt",
        "night:1": "calendar",
        "tree:1": "share tree",
        "big:1": "own configuration",
        "admin_hosts:1": "administrative hosts",
        "README:1": "not recognised",
        "core:1": "not recognised",
        "lost.q:1": "it is empty",
    }
    assert listed.keys() == expected.keys() and all(expected[place] in listed[place] for place in listed)
    queue = settings.all(Queue)["all.q"]
    assert [settings.values_on(queue, host).prolog for host in ("small", "big.example.org")] == [
        "/bin/true",
        None,
    ]
    assert settings.cluster.max_jobs == 7


def test_a_sites_complexes_give_way_to_the_built_in_ones(cluster):
    rows = "h_rt h_rt TIME <= YES YES 0 0\nexcl x BOOL EXCL YES YES 0 0\nmemory mem MEMORY <= YES YES 0 0"
    settings, listed = load(cluster, {"c": rows})
    resources = settings.all(Resource)
    assert list(listed) == ["c:1", "c:2", "c:3"] and resources["h_rt"] == BUILT_IN["h_rt"]
    assert [resources[name].shortcut for name in ("exclusive", "memory")] == ["exclusive", "memory"]


def test_a_host_that_the_dump_lacks_keeps_working(cluster):
    cluster.add_hosts(1)
    settings, _ = load(cluster, DUMP)
    assert list(settings.members("@allhosts")) == ["big.example.org", "small", "node1"]
    notes = propose(cluster, {"q": "qname all.q\nhostlist elsewhere\n"}).notes
    assert "have not joined" in notes[0] and "Jobs will wait" in notes[1]


def test_a_joined_host_is_found_under_its_full_name(cluster):
    settings = propose(cluster, DUMP, ["big"]).checked()
    assert list(settings.members("@allhosts")) == ["big", "small"]
    assert settings.values_on(settings.all(Queue)["all.q"], "big").slots == 16
    assert settings.all(HostSetting)["big"].complex_values == {"slots": "16"}
    assert settings.all(QuotaSet)["q"].rules[0].filters["hosts"].patterns == ("big",)


def test_hosts_that_differ_only_in_their_domains_stay_apart(cluster):
    files = {site: f"hostname n1.{site}.org\ncomplex_values slots=4\n" for site in "ab"}
    assert propose(cluster, files, ["n1"]).checked().all(HostSetting).keys() >= {"n1.a.org", "n1.b.org"}


@pytest.mark.parametrize(
    ("files", "words", "place"),
    [
        ({"a": QUEUE.replace("slots ", "slot ")}, 'did you mean "slots"?', "a:3"),
        ({"a": QUEUE.replace("4,", "many,")}, '"many"', "a:3"),
        ({"a": QUEUE.replace("orte", "orty")}, 'did you mean "orte"?', "a:4"),
        ({"a": QUEUE.replace("=2", "=two")}, "not an integer", "a:6"),
        ({"a": QUEUE.replace("qname ", "# ")}, '"qname" is missing', "a:2"),
        ({"z": QUEUE.replace("4,", "5,")}, "differs from that in a:1", "z:1"),
        ({"f": DUMP["f"] + "short row\n"}, "8 columns", "f:3"),
        ({"i": DUMP["i"].replace("slots", "slot")}, 'did you mean "slots"?', "i:4"),
        ({"z": "name x\nfshare 1\n"}, "too few attributes", "z:1"),
        ({"managers": "ann\nbob carl\n"}, "not a user's name", "managers:2"),
    ],
)
def test_a_malformed_file_fails_with_its_line(cluster, files, words, place):
    with pytest.raises(BadFile) as error:
        propose(cluster, DUMP | files)
    assert words in str(error.value) and str(error.value).endswith(f"({place})")


def test_a_directory_without_settings_is_a_mistake(cluster):
    with pytest.raises(BadFile, match="no file that holds settings"):
        propose(cluster, {"notes": "hello", "empty": ""})


def test_any_damage_is_refused_with_its_file_or_suits_the_core(cluster):
    before = cluster.state.settings

    @given(
        st.sampled_from(sorted(DUMP)),
        st.integers(0, 200),
        st.integers(0, 9),
        st.text("a1 ,=[]{}@\\\n", max_size=3),
    )
    def check(path, at, cut, insertion):
        text = DUMP[path]
        at %= len(text)
        cluster.state.settings = before
        try:
            settings, _ = load(cluster, DUMP | {path: text[:at] + insertion + text[at + cut :]})
        except BadFile as error:
            assert any(f"({name}:" in str(error) or str(error).endswith(f" {name}") for name in DUMP)
        else:
            assert settings != before

    check()
