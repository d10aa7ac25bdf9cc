"""`condor_q`, `condor_history` and `condor_status`. tests/integration/differential has their plain output."""

import json
import random
import re
from functools import partial
from xml.etree import ElementTree

import pytest
from support.commands import answer, output
from support.model import ALICE, BOB, GIB

from gridherd.core.condor.ads import ad_of
from gridherd.master.commands import condor_listing
from gridherd.model.attempts import Usage
from gridherd.model.settings import Disabled, Operator
from gridherd.spool import ended
from gridherd.wire.locks import host_name

NEVER = "TARGET.Cpus > 1000"


@pytest.fixture
def short_turns(monkeypatch):
    monkeypatch.setattr(condor_listing, "TURN_S", 0)


def lines(cluster, command, **how):
    return [" ".join(line.split()) for line in output(cluster, command, **how).splitlines() if line.strip()]


def table(cluster, command, **how):
    """Without the banner, the titles, the totals and the dates."""
    rows = [row for row in lines(cluster, command, **how)[2:] if not row.startswith("Total for")]
    return [re.sub(r" \d+/\d+ \d\d:\d\d( \d+\+[\d:]+)?", "", row) for row in rows]


def dag(cluster, **attributes):
    return cluster.queue(JobUniverse=7, **attributes)


def test_a_million_task_array_is_one_row_beside_the_clusters(cluster):
    cluster.add_hosts(slots=2)
    array = cluster.submit("-N sweep -t 1-3000000:3")
    cluster.hold(array, "100-399")
    cluster.finish(array, 1)
    cluster.queue(3, JobBatchName='"night"')
    cluster.queue(2)
    cluster.queue(JobBatchName='"night"')
    assert table(cluster, "condor_q") == [
        "alice sweep 1 2 999897 100 1000000 1.1-999999",
        "alice night _ _ 4 _ 4 2.0 ... 4.0",
        "alice ID: 3 _ _ 2 _ 2 3.0-1",
    ]
    assert lines(cluster, "condor_q 1.33 1.1 -af:j SgeTaskId JobStatus") == ["1.1 4 2", "1.33 100 5"]
    assert lines(cluster, "condor_q -run -af:j RemoteHost") == ["1.1 slot1_2@node1", "1.2 slot1_1@node1"]


def test_users_see_their_own_jobs_unless_they_ask_or_are_operators(cluster):
    cluster.queue(2)
    cluster.queue(owner=BOB)
    assert lines(cluster, "condor_q -af Owner", caller=BOB) == ["bob"]
    totals = [line.partition(";")[0] for line in lines(cluster, "condor_q -totals", caller=BOB)[1:]]
    assert totals == ["Total for query: 1 jobs", "Total for bob: 1 jobs", "Total for all users: 3 jobs"]
    assert lines(cluster, "condor_q -all -af Owner", caller=BOB) == ["alice", "alice", "bob"]
    assert lines(cluster, "condor_q 1.0 -af Owner", caller=BOB) == ["alice"]
    cluster.configure(Operator("bob"))
    assert lines(cluster, "condor_q -af Owner", caller=BOB) == ["alice", "alice", "bob"]


def test_a_dag_is_one_batch_and_its_nodes_are_listed_under_it(cluster):
    cluster.add_hosts(slots=1)
    outer = dag(cluster, JobBatchName='"d.dag+1"', DAG_NodesTotal=9, DAG_NodesDone=4)
    assert table(cluster, "condor_q") == ["alice d.dag+1 4 1 _ 9 1.0"]
    cluster.queue(Requirements=NEVER)
    inner = dag(cluster, DAGManJobId=outer, DAGNodeName='"sub"')
    cluster.queue(DAGManJobId=outer, DAGNodeName='"A"')
    cluster.queue(2, DAGManJobId=inner, DAGNodeName='"B"')
    assert table(cluster, "condor_q") == ["alice d.dag+1 4 1 2 9 4.0 ... 5.1", "alice ID: 2 _ _ 1 1 2.0"]
    assert table(cluster, "condor_q 1") == ["alice d.dag+1 4 1 2 9 4.0 ... 5.1"]
    assert "Total for all users: 4 jobs;" in output(cluster, "condor_q 1")
    nodes = [row.split()[:2] for row in table(cluster, "condor_q -dag -nobatch")]
    assert " ".join(map(":".join, nodes)) == "1.0:alice 3.0:|-sub 5.0:|-B 5.1:|-B 4.0:|-A 2.0:alice"
    assert lines(cluster, "condor_q 3 -af ClusterId") == ["3"]
    assert lines(cluster, "condor_q 3 -dag -af ClusterId") == ["3", "5", "5"]


@pytest.mark.parametrize("manager", ["1", "2", "99", '"x"', "9" * 18])
def test_a_false_claim_to_be_a_node_changes_nothing(cluster, manager):
    dag(cluster, DAGManJobId=manager)
    assert table(cluster, "condor_q") == ["alice DAG: 1 _ _ 1 1 1.0"]


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_share_cells_equal_rows_made_one_by_one(cluster, seed):
    choose = random.Random(seed)
    cluster.add_hosts(slots=3)
    sizes = [choose.choice("123") for _ in range(60)]
    job = cluster.queue(60, Size=sizes, Twice="Size * 2", Tag="ProcId % 7", LeaveJobInQueue="ProcId < 2")
    for command in "condor_hold", "condor_rm", "condor_qedit", "condor_release", "condor_hold":
        procs = " ".join(f"{job}.{proc}" for proc in choose.sample(range(60), 9))
        answer(cluster, f"{command} {procs}" + " Size 9" * (command == "condor_qedit"))
        cluster.finish(job)
    live, names = cluster.state.jobs[job], "ProcId JobStatus Size Twice Tag NumJobStarts Owner".split()
    ads = [ad_of(live, task) for task in live.tasks.each(live.queued)]
    expected = [" ".join(str(ad.value(name, 0)) for name in names) for ad in ads]
    assert lines(cluster, f"condor_q -af {' '.join(names)}") == expected
    whole = json.loads(output(cluster, "condor_q -json"))
    assert [set(ad) for ad in whole] == [{name for name, _ in ad.items()} for ad in ads]
    counts = [sum(ad.status == status for ad in ads) for status in (4, 3, 1, 2, 5, 7)]
    assert re.findall(r"\d+", lines(cluster, "condor_q -totals")[1]) == list(map(str, [len(ads), *counts]))


@pytest.mark.usefixtures("short_turns")
@pytest.mark.parametrize(
    "options", ["-af:j JobStatus", "-nobatch", "-json", "", "-better-analyze", "-dag -nob"]
)
def test_the_queue_may_change_during_a_listing(cluster, options):
    cluster.add_hosts(slots=2)
    first, second = cluster.queue(100), cluster.queue(40)

    def changes():
        yield
        yield cluster.finish(first)
        yield cluster.delete(first)
        yield cluster.hold(second, "20-30")
        yield cluster.delete(second)

    text = output(cluster, f"condor_q {options}", meanwhile=partial(next, changes(), None))
    assert cluster.state.queue() == []
    # Procs that left before their turn came are not listed as if they waited.
    assert "1.99" not in text
    assert re.search(r'1\.0|"ProcId": 0', text)


def test_a_limit_counts_the_procs_that_meet_the_constraint(cluster):
    cluster.queue(100)
    cluster.queue(100)
    command = "condor_q -constraint 'ProcId % 40 == 0' -limit 4 -af:j Owner"
    assert lines(cluster, command) == ["1.0 alice", "1.40 alice", "1.80 alice", "2.0 alice"]


def test_users_text_stays_within_its_row_and_its_value(cluster):
    text = 'a\nb 100% <c> & "d" /Expr(e)/'
    quoted = json.dumps(text)
    cluster.queue(Args=quoted, JobBatchName=quoted, Mixed=f"{{{quoted}, Args}}")
    assert table(cluster, "condor_q") == ['alice a\\nb 100% <c> & "d" /Expr(e)/ _ _ 1 1 1.0']
    assert len(table(cluster, "condor_q -nobatch")) == 1
    for form in "-json", "-jsonl":
        printed = output(cluster, f"condor_q {form} -attributes args,Mixed")
        assert json.loads(printed.strip("[]\n")) == {"Args": text, "Mixed": [text, "/Expr(Args)/"]}
        assert '"\\/Expr(Args)\\/"' in printed
    (ad,) = ElementTree.fromstring(output(cluster, "condor_q -xml -attributes Args"))
    assert ad.findtext("a/s") == text.replace("\n", "\\n")


@pytest.mark.parametrize("value", ["1e308 * 10", "-9223372036854775807", '"x"', "error", "{1}", "true"])
def test_tables_survive_any_value(cluster, value):
    cluster.add_hosts()
    names = "JobPrio ImageSize MemoryUsage RequestMemory JobDescription Args JobBatchName Rank".split()
    cluster.queue(Requirements=NEVER, **dict.fromkeys(names, value))
    for options in "", "-nobatch", "-idle":
        assert len(table(cluster, f"condor_q {options}")) == 1
    assert "Job is idle" in output(cluster, "condor_q -better-analyze")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("-format %999999999d ProcId", "limit for a width"),
        ("-format %.1001f ProcId", "limit for a width"),
        (f"-format %{'9' * 5000}d ProcId", "limit for a width"),
        ("-format %*d ProcId", "%* is not a conversion"),
        ("-format %n ProcId", "%n is not a conversion"),
        ("-format '%(a)s' ProcId", "%( is not a conversion"),
        ("-format 100% ProcId", "% is not a conversion"),
        ("-format %d%d ProcId", "one conversion"),
        ("-format %d", "-format requires another argument"),
        ("-af -limit 1", "-af requires another argument"),
        ("-af 'a +'", "invalid expression (a +)"),
        ("-af:x Owner", "-af:x is not supported"),
        ("-af Owner -json", "cannot be combined"),
        ("-af Owner -totals", "-totals cannot be combined"),
        ("-attributes Owner", "-attributes needs"),
        ("-long:new", "-long:new is not supported"),
        ("-analyze:summary", "-analyze:summary is not supported"),
        ("-hold -run", "-hold and -run cannot be combined"),
        ("-pool far", "-pool is not supported"),
        ("-goodput", "-goodput is not supported"),
        ("-bogus", "Unrecognized option: -bogus"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_refused(cluster, options, words):
    cluster.queue()
    code, out, error = answer(cluster, f"condor_q {options}")
    assert (code, out) == (1, "")
    assert words in error


def test_any_format_is_printed_or_refused(cluster):
    cluster.queue(Huge="1e308 * 10", Least="-9223372036854775807", Text='"%s é"')
    choose, codes = random.Random(1), set()
    for _ in range(150):
        template = "%" + "".join(choose.choices("%-+#0.19\\lxX dsfgcvVrTY", k=choose.randrange(5)))
        fields = " ".join(f"-format '{template}' {name}" for name in ("Huge", "Least", "Text", "Nope"))
        code, out, _ = answer(cluster, f"condor_q {fields}")
        assert len(out) < 5000
        codes.add(code)
    assert codes == {0, 1}
    assert (
        output(cluster, r"condor_q -format '%%%s%%\101\x42\q' Text -format '%%\n' Nope") == "%%s é%AB\\q%\n"
    )


def test_analysis_has_each_clause_and_the_schedulers_reasons_once_for_like_procs(cluster):
    cluster.add_hosts(3)
    cluster.queue(owner=BOB, Requirements='Machine == "node1"')
    needs = ['TARGET.Machine == "node1" && Cpus >= RequestCpus'] * 50 + [f"{NEVER} && false"]
    job = cluster.queue(51, Requirements=needs)
    found = lines(cluster, f"condor_q -better-analyze {job}")
    like, unlike = (
        found[: (second := found.index("The Requirements expression for job 2.050 is"))],
        found[second:],
    )
    assert {
        '[0] 1 TARGET.Machine == "node1"',
        "[1] 3 Cpus >= RequestCpus",
        "RequestCpus = 1",
        "2 are rejected by your job's requirements",
        "1 match but are serving other users",
        "0 are able to run your job",
        "The same holds for 49 more of the procs of cluster 2.",
    } <= set(like)
    said = {line[2:] for line in found if line.startswith("- ")}
    assert said == set(map(str, cluster.why(job)))
    assert {"[1] 0 false", "No machines matched the jobs's constraints"} <= set(unlike)


def test_analysis_of_jobs_that_are_not_matched_by_their_ads(cluster):
    cluster.add_hosts()
    first = cluster.submit()
    cluster.submit(f"-hold_jid {first} -t 1-3")
    cluster.hold(2, "3")
    assert lines(cluster, "condor_q -analyze")[1:] == [
        "001.000: Job is running.",
        "002.000: Job is idle.",
        "It waits because:",
        "- it depends on the end of job 1",
        "The same holds for 1 more of the procs of cluster 2.",
        "002.002: Job is held.",
        "Hold reason: via qhold or qsub -h",
    ]


def test_the_history_has_procs_and_qsub_tasks_in_the_order_that_they_ended(cluster):
    cluster.add_hosts(slots=9)
    procs, array, kept = cluster.queue(2), cluster.submit("-t 2-6:2"), cluster.queue(LeaveJobInQueue="true")
    cluster.finish(kept)
    for end in (
        lambda: cluster.finish(array, 6, code=99),
        lambda: cluster.finish(procs, 2, code=3),
        lambda: cluster.finish(array, 4, code=5, usage=Usage(wall_s=61, peak_memory=GIB)),
        lambda: cluster.delete(procs),
        lambda: cluster.delete(array, "2"),
        lambda: cluster.finish(array, 6),
    ):
        cluster.advance(1)
        end()
    newest_first = ["2.2 4 0 2", "2.0 3 undefined 1", "1.0 3 undefined 1", "2.1 4 5 1", "1.1 4 3 1"]
    command = "condor_history -af:j JobStatus ExitCode NumJobMatches"
    assert lines(cluster, command) == newest_first
    assert lines(cluster, f"{command} -forwards") == newest_first[::-1]
    assert lines(cluster, f"{command} -since 2.1") == newest_first[:3]
    assert lines(cluster, "condor_history 2.1 1.0 3 -af:j MemoryUsage") == ["1.0 undefined", "2.1 1024"]
    assert lines(cluster, "condor_history 2.1")[1] == "2.1 alice 1/15 08:00 0+00:01:01 C 1/15 08:00 job"
    assert lines(cluster, "condor_history bob 1.1 -af:j Owner") == ["1.1 alice"]


@pytest.mark.parametrize("order", ["", "-forwards"])
def test_the_history_is_whole_across_its_pages(cluster, order):
    count = ended.PAGE * 2 + 1
    job = cluster.queue(count, Item=list(range(count)))
    cluster.delete(job)
    expected = list(map(str, range(count)))[:: 1 if order else -1]
    assert lines(cluster, f"condor_history {order} -af Item") == expected
    assert lines(cluster, f"condor_history {job} {order} -af Item") == expected


@pytest.mark.parametrize("choice", ["2", "2.0", "-constraint 'JobStatus == 3 && ClusterId == 2'"])
def test_one_cluster_is_found_without_reading_the_others(cluster, choice):
    for count in 1000, 1, 1000:
        cluster.delete(cluster.queue(count))
    steps = []
    cluster.spool.database.connection.set_progress_handler(lambda: steps.append(1), 100)
    assert lines(cluster, f"condor_history {choice} -af ClusterId") == ["2"]
    assert len(steps) < 10


def test_a_cluster_is_decoded_once_however_its_procs_are_scattered(cluster):
    jobs = cluster.queue(20), cluster.queue(20)
    for task in range(1, 21):
        for job in jobs:
            cluster.delete(job, str(task))
    queries = []
    cluster.spool.database.connection.set_trace_callback(queries.append)
    assert len(lines(cluster, "condor_history -af Owner")) == 40
    assert sum("SELECT record FROM jobs" in query for query in queries) == 2


def test_slots_show_what_each_attempt_has_and_what_is_left(cluster):
    cluster.add_hosts(4, slots=4)
    cluster.queue(RequestCpus=3, RequestMemory=1000, Requirements='Machine == "node1"')
    cluster.submit("-pe mpi 5 -l h_vmem=100M -masterq all.q@node2 -q all.q@node1,all.q@node2")
    cluster.configure(Disabled("all.q@node3"))
    cluster.cut("node4")
    assert lines(cluster, "condor_status -af Name State Cpus Memory JobId") == [
        "slot1@node1 Unclaimed 0 7092 undefined",
        "slot1_1@node1 Claimed 3 1000 1.0",
        "slot1_2@node1 Claimed 1 100 2.0",
        "slot1@node2 Unclaimed 0 7792 undefined",
        "slot1_1@node2 Claimed 4 400 2.0",
        "slot1@node3 Drained 4 8192 undefined",
    ]
    assert lines(cluster, "condor_status -total")[-1] == "Total 6 0 3 2 0 0 1 0 0"
    assert lines(cluster, "condor_status -compact")[1:] == [
        "node1 x64/Linux 2 4 8.00 0 6.93 0.00 Cb 0.98",
        "node2 x64/Linux 1 4 8.00 0 7.61 0.00 Cb 0.39",
        "node3 x64/Linux 0 4 8.00 4 8.00 0.00 Di *",
        "Total Owner Claimed Unclaimed Matched Preempting Drain Backfill BkIdle",
        "x64/Linux 6 0 3 2 0 0 1 0 0",
        "Total 6 0 3 2 0 0 1 0 0",
    ]
    assert output(cluster, "condor_status -avail") == ""
    assert lines(cluster, "condor_status node2 slot1_2@node1 -af Cpus") == ["1", "0", "4"]
    cluster.finish(2)
    assert lines(cluster, "condor_status -avail -af Machine Cpus") == ["node1 1", "node2 4"]


@pytest.mark.parametrize("seed", range(3))
def test_the_totals_follow_every_change_without_counting_all_again(cluster, seed):
    cluster.add_hosts(slots=3)
    choose = random.Random(seed).choice
    commands = "hold", "release", "rm", "rm -forcex", "suspend", "continue", "vacate_job"
    for step in range(60):
        if step % 10 == 0:
            cluster.queue(3, LeaveJobInQueue=choose(["true", "false"]))
        job, proc = choose(cluster.state.queue() or [None]), choose(range(3))
        if job and step % 4:
            answer(cluster, f"condor_{choose(commands)} {job.id}.{proc}")
        elif job:
            cluster.finish(job.id, proc + 1)
        if step == 30:
            cluster.restart_master()
        *_, query, _, everyone = lines(cluster, "condor_q -totals")
        assert query.partition(":")[2] == everyone.partition(":")[2]


def test_the_schedd_and_the_submitters_count_jobs(cluster):
    cluster.add_hosts()
    cluster.hold(cluster.queue(4, owner=ALICE), "4")
    cluster.submit(owner=BOB)
    host = host_name()
    assert lines(cluster, "condor_status -schedd")[1] == f"{host} {host} 1 3 1"
    assert lines(cluster, "condor_status -submitters")[1:3] == [
        f"alice@{host} {host} 1 2 1",
        f"bob@{host} {host} 0 1 0",
    ]
    assert "cannot be combined" in answer(cluster, "condor_status -schedd -avail").error
