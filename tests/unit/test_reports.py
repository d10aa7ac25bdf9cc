"""qstat, qselect, qhost and qquota. Expected text is Grid Engine 8.1.9's, but for the values."""

from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from support.commands import answer, output
from support.model import ALICE, BOB

from gridherd.dialects.gridengine.columns import Columns
from gridherd.dialects.gridengine.details import verification
from gridherd.dialects.gridengine.details_xml import xml_details
from gridherd.dialects.gridengine.listing import Listing
from gridherd.dialects.gridengine.queue_states import queues_now
from gridherd.dialects.gridengine.queue_summary import summary_text
from gridherd.dialects.gridengine.text import Clock
from gridherd.master.commands import qstat
from gridherd.model.invocation import Invocation
from gridherd.model.settings import (
    AccessList,
    Consumed,
    Disabled,
    HostSetting,
    Queue,
    QueueValues,
    QuotaFilter,
    QuotaRule,
    QuotaSet,
    Resource,
)

CLOCK = Clock(Invocation((), environment={"TZ": "UTC"}))
ALL_Q = ["all.q@node1", "all.q@node2"]


@pytest.fixture
def busy(cluster):
    """Job 1 runs on both hosts, job 2 is held, and job 3 waits for a queue that is disabled."""
    cluster.add_hosts(2, slots=2)
    values = QueueValues(h_rt="60", user_lists=("staff",))
    cluster.configure(
        Resource("lic", shortcut="lic", consumed=Consumed.PER_SLOT),
        AccessList("staff", entries=("alice",)),
        Queue("short.q", hostlist=("node2",), values=values),
    )
    cluster.configure(Disabled("short.q@node2"))
    cluster.change(HostSetting, complex_values={"lic": "5"})
    cluster.submit("-N a<b&c -pe mpi 3 -l lic=1 -masterq all.q@node1")
    cluster.submit("-N held -h -p -24 -t 1-3 -q all.q")
    cluster.submit("-N short -q short.q")
    return cluster


def ids(cluster, line, **how):
    return [int(row.split()[0]) for row in output(cluster, line, **how).splitlines()[2:]]


def xml(cluster, line):
    return ElementTree.fromstring(output(cluster, line))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [*ALL_Q, "short.q@node2"]),
        ("-q '*@node1'", ["all.q@node1"]),
        ("-l h=node2 -pe 'sm*'", ["all.q@node2"]),
        ("-l h_rt=61", ALL_Q),
        ("-l lic=5 -q all.q", ALL_Q),
        ("-l lic=6", []),
        ("-l mf=5G", []),
        ("-l slots=3", []),
        ("-U bob", ALL_Q),
        ("-U bob,alice -qs du", ["short.q@node2"]),
    ],
)
def test_qselect(busy, options, expected):
    code, out, _ = answer(busy, f"qselect {options}")
    assert (code, out.split()) == (0 if expected else 1, expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("qselect -l nosuch=1", 'unknown resource "nosuch"'),
        ("qhost -l mf=lots", "is not a memory value"),
        ("qstat -pe '('", "no such parallel environment"),
        ("qstat -qs x", "unknown queue state: x"),
        ("qstat -explain d", "unknown queue state: d"),
        ("qstat -g x", "wrong argument to -g"),
    ],
)
def test_bad_filters_are_refused(busy, line, message):
    code, _, error = answer(busy, line)
    assert code == 1 and message in error


def test_a_choice_of_queues_keeps_the_waiting_jobs_that_could_run_there(busy):
    assert ids(busy, "qstat") == [1, 3, 2]
    assert ids(busy, "qstat -q short.q") == [3]
    assert ids(busy, "qstat -l h=node1") == ids(busy, "qstat -U bob") == [1, 2]
    assert ids(busy, "qstat -qs d") == [3, 2]


def test_a_job_that_can_run_nowhere_is_listed_under_the_queue_it_asks_for(busy):
    job = busy.submit("-q short.q -l h_rt=61 -w n")
    assert job in ids(busy, "qstat -q short.q") and job not in ids(busy, "qstat -q all.q")


def test_the_wide_columns(busy):
    header, rule, running, _, held = output(busy, "qstat -ext -urg -pri").splitlines()
    assert header == (
        "job-ID  prior   nurg    npprior ntckts  urg      rrcontr  wtcontr  dlcontr   ppri name       "
        "user         project          department state submit/start at      deadline           cpu        "
        "mem     io      tckts ovrts otckt ftckt stckt share queue                          slots ja-task-ID "
    )
    assert rule == "-" * 291
    assert running == (
        "      1 0.50000 0.50000 0.50000 0.50000        0        0        0        0     0 a<b&c      "
        "alice        NA               defaultdep r     01/15/2027 08:00:00                     NA         "
        "NA      NA          0     0     0     0     0 0.00  all.q@node1                        3        "
    )
    assert held.split()[:11] == "2 0.00000 0.00000 0.48828 0.00000 0 0 0 0 -24 held".split()
    assert "submit/start" not in output(busy, "qstat -ext")


def test_the_wide_columns_as_xml(busy):
    job = xml(busy, "qstat -xml -ext -pri -urg -t").find("queue_info/job_list")
    assert [element.tag for element in job] == (
        "JB_job_number JAT_prio JAT_ntix JB_nppri JB_nurg JB_rrcontr JB_wtcontr JB_dlcontr JB_priority "
        "JB_name JB_owner JB_project JB_department state JAT_start_time tickets JB_override_tickets "
        "JB_jobshare otickets ftickets stickets JAT_share queue_name master slots"
    ).split()
    assert job.findtext("JB_name") == "a<b&c"


def test_finished_jobs_have_a_section_of_their_own(busy):
    busy.delete(3)
    titles = [line.split()[1] for line in output(busy, "qstat -f -s pz").splitlines() if " JOBS " in line]
    assert titles == ["PENDING", "FINISHED"]
    assert [job.get("state") for job in xml(busy, "qstat -xml -s z").iter("job_list")] == ["zombie"]


def test_ncb_leaves_out_bindings_and_topology(busy):
    for line, word in ("qstat -r", "Binding"), ("qstat -j 1", "binding"), ("qhost", "NSOC"):
        assert word in output(busy, line) and word not in output(busy, f"{line} -ncb")


def test_queue_states_are_counted_and_explained(busy):
    first, second, _ = queues_now(busy.state, busy.now)
    queues = [first._replace(states="S", reserved=1), second._replace(states="SE", error="a <bad> prolog")]
    _, line = summary_text(queues, extended=True)
    assert line.split()[2:] == "3 1 0 4 2 2  0 0 4 0 0 0 0 0 0 0 2".split()
    listing, sections = Listing(Columns(CLOCK), errors=True), [(queue, [], []) for queue in queues]
    assert "".join(listing.text_by_queue(sections, [])).endswith("SE\n\ta <bad> prolog\n")
    document = ElementTree.fromstring("".join(listing.xml_by_queue(sections, [])))
    assert [(q.findtext("slots_resv"), q.findtext("message")) for q in document.iter("Queue-List")] == [
        ("1", None),
        ("0", "a <bad> prolog"),
    ]


def test_reasons_as_xml(busy):
    messages = xml(busy, "qstat -xml -j").findall("element/SME_message_list/element")
    assert {job.text for message in messages for job in message.iter("ULNG_value")} == {"2", "3"}
    assert "disabled" in messages[-1].findtext("MES_message")


def test_mail_and_reservation_in_a_jobs_details(busy):
    job = busy.state.jobs[2]
    request = replace(job.spec.request, reservation=7)
    spec = replace(job.spec, mail_events="sea", mail_to=("a@b", "c"), request=request)
    text = verification(spec, ALICE, CLOCK)
    assert "mail_options:               aes\nmail_list:                  a@b,c@NONE\n" in text
    assert "ar_id:                      7\n" in text
    altered = replace(job, submission=replace(job.submission, spec=spec))
    element = ElementTree.fromstring("".join(xml_details([(altered, [])]))).find("djob_info/element")
    assert (element.findtext("JB_ar"), element.findtext("JB_mail_options")) == ("7", "5505024")
    assert [user.text for user in element.iter("MR_user")] == ["a", "c"]


def test_a_job_that_starts_during_a_long_listing_is_listed_once(cluster, monkeypatch):
    monkeypatch.setattr(qstat, "JOBS_A_TURN", 1)
    jobs = [cluster.submit() for _ in range(3)]
    listed = ids(cluster, "qstat", meanwhile=cluster.add_hosts)
    assert sorted(listed) == jobs == cluster.running()


def test_qhost_lists_jobs_and_resources(busy):
    lines = output(busy, "qhost -j -F lic,mem_total -h node2").splitlines()
    assert [line for line in lines if line.startswith(" ")] == [
        "    Host Resource(s):      gc:lic=2.000000",
        "    Host Resource(s):      gc:lic=2.000000",
        "   hl:mem_total=4.000G",
        "   job-ID  prior   name       user         state submit/start at     queue      master ja-task-ID ",
        "   " + "-" * 94,
        "         1 0.50000 a<b&c      alice        r     01/15/2027 08:00:00 all.q@node SLAVE         ",
    ]
    assert "a<b&c" not in output(busy, "qhost -u bob")


def test_qhost_chooses_hosts_by_what_they_offer(busy):
    for resources, hosts in ("h=node2", ["node2"]), ("lic=5", ["global", "node1", "node2"]):
        assert [line.split()[0] for line in output(busy, f"qhost -l {resources}").splitlines()[2:]] == hosts
    assert output(busy, "qhost -l arch=other") == ""


def test_qhost_as_xml(busy):
    host = xml(busy, "qhost -xml -q -j -F lic").find("host[@name='node2']")
    assert host.findtext("hostvalue[@name='num_proc']") == "2"
    assert host.find("resourcevalue").attrib == {"name": "lic", "dominance": "gc"}
    assert host.findtext("queue[@name='short.q']/queuevalue[@name='state_string']") == "d"
    assert host.findtext("job[@name='1']/jobvalue[@name='job_name']") == "a<b&c"


def test_qquota_filters(cluster):
    cluster.add_hosts(2, slots=2)
    each = {"pes": QuotaFilter(("mpi",)), "hosts": QuotaFilter(("*",), each=True)}
    rest = {"users": QuotaFilter(("*", "!alice")), "queues": QuotaFilter(("all.*",))}
    rules = QuotaRule(each, {"slots": "2"}, "wide"), QuotaRule(rest, {"slots": "9"})
    cluster.configure(QuotaSet("q", rules=rules))
    cluster.submit("-pe mpi 3")
    cluster.submit(owner=BOB)

    def shown(options):
        return [line.split()[-1] for line in output(cluster, f"qquota {options}").splitlines()[2:]]

    assert shown("") == ["node1", "node2"]
    assert shown("-u '*' -h node2 -P any") == ["node2", "all.*"]
    assert shown("-u '*' -pe smp -q all.q") == ["all.*"]
    assert shown("-u '*' -pe smp -q other.q") == []
    (rule,) = xml(cluster, "qquota -xml -u bob -pe smp")
    assert [(part.tag.partition("}")[2], part.text or part.attrib) for part in rule] == [
        ("users", "*"),
        ("xusers", "alice"),
        ("queues", "all.*"),
        ("limit", {"resource": "slots", "limit": "9", "value": "1"}),
    ]


def test_a_long_deletion_lets_others_in_and_starts_none_of_its_jobs(cluster, monkeypatch):
    monkeypatch.setattr("gridherd.master.commands.selection.JOBS_A_TURN", 2)
    cluster.add_hosts()
    for _ in range(7):
        cluster.submit()
    left = []
    output(cluster, "qdel -u alice", meanwhile=lambda: left.append(len(cluster.state.jobs)))
    assert left == [5, 3, 1] and not cluster.state.jobs
    assert [id.job for id in cluster.hosts["node1"].starts] == [1]


def test_a_long_list_of_tasks_changes_each_array_once(cluster):
    cluster.submit("-t 1-300")
    cluster.submit("-t 1-300")
    listed = " ".join(f"{job}.{task}" for task in range(299, 0, -2) for job in (1, 2))
    assert len(output(cluster, f"qhold {listed}").splitlines()) == 300
    code, out, _ = answer(cluster, f"qdel {listed} 1.301")
    assert code == 1 and out.splitlines()[2:] == ['job "1" task "301" does not exist']
    assert list(cluster.state.jobs[2].tasks.each(cluster.progress(2).unfinished)) == list(range(2, 301, 2))
    assert len(cluster.spool.interventions(1)) == 2


def test_a_job_that_ends_while_the_history_is_read_is_listed_as_finished(cluster, monkeypatch):
    cluster.add_hosts()
    job, read = cluster.submit(), cluster.spool.finished_jobs

    def read_and_then_end(*arguments):
        found = read(*arguments)
        cluster.finish(job)
        return found

    monkeypatch.setattr(cluster.spool, "finished_jobs", read_and_then_end)
    assert 'state="zombie"' in output(cluster, "qstat -xml -s prz")
