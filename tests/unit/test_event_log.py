"""What event logs say, as HTCondor's own reader understands it."""

from itertools import count
from xml.etree import ElementTree

import htcondor2
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.model import ALICE, START, Cluster

from gridherd.classad import quote
from gridherd.core.condor import queue_control
from gridherd.dialects.htcondor.event_log.addressing import postings_of
from gridherd.dialects.htcondor.event_log.reading import EventReader
from gridherd.model.attempts import Cause, Outcome, Process, Transfer, Usage
from gridherd.model.codec import encode_finite
from gridherd.model.condor.procs import HoldCode, HoldReason
from gridherd.scribe.postings import read_posting

BOTH_FORMS = pytest.mark.parametrize("xml", ["false", "true"])
PROCESS = Process(7, "out", "err", "/scratch/7", Transfer(START, START, 20))


def logs_of(cluster):
    logs, positions = {}, count()
    for event in cluster.events:
        for sent in postings_of(event, positions):
            posting, paths = read_posting(encode_finite(sent))
            for path, procs in paths.items():
                logs[path] = logs.get(path, b"") + posting.text(procs)
    return logs


def read_by_htcondor(cluster, directory):
    (directory / "log").write_bytes(logs_of(cluster)["/work/log"])
    with htcondor2.JobEventLog(str(directory / "log")) as log:
        return list(log.events(stop_after=0))


def hold(cluster, job, text):
    live, why = cluster.state.jobs[job], HoldReason(text, HoldCode.USER_REQUEST, 4)
    queue_control.on_hold(cluster.state, live, live.tasks.everything(), why, ALICE, cluster.now)
    cluster.run()


def has(event, **wanted):
    return {name: event.get(name) for name in wanted} == wanted


@BOTH_FORMS
def test_completed_job_tells_its_transfers_status_and_usage(cluster, tmp_path, xml):
    cluster.add_hosts(slots=2)
    cluster.queue(UserLogUseXML=xml, RequestCpus=2, RequestMemory=100, RequestDisk=12345678901)
    cluster.advance(90061)
    usage, outputs = Usage(90061, 90000.5, 61, 5 * 2**20), Transfer(cluster.now, cluster.now, 33)
    cluster.finish(1, code=3, process=PROCESS, usage=usage, outputs=outputs, disk=14 * 1024)

    events = read_by_htcondor(cluster, tmp_path)
    assert [int(event.type) for event in events] == [0, 40, 40, 1, 6, 40, 40, 5]
    assert [event["Type"] for event in events if event.type == 40] == [2, 3, 5, 6]
    assert (events[0].timestamp, events[-1].timestamp) == (START, START + 90061)
    assert has(events[3], SlotName="slot1_1@node1", ExecuteHost="<node1:0?alias=node1>")
    assert has(events[4], MemoryUsage=5, ResidentSetSize=5120)
    assert has(events[-1], Cluster=1, Proc=0, TerminatedNormally=True, ReturnValue=3)
    assert has(
        events[-1], SentBytes=33, TotalReceivedBytes=20, RunRemoteUsage="Usr 1 01:00:00, Sys 0 00:01:01"
    )
    assert has(events[-1], Cpus=2, MemoryUsage=5, RequestMemory=100, DiskUsage=14, RequestDisk=12345678901)


@BOTH_FORMS
def test_retry_hold_release_and_removal(cluster, tmp_path, xml):
    cluster.add_hosts()
    cluster.queue(UserLogUseXML=xml, OnExitRemove="false")
    cluster.finish(1, outcome=Outcome(Cause.FINISHED, signal=9), process=Process(7, "out", "err"))
    cluster.finish(
        1, outcome=Outcome(Cause.BAD_FILE, None, None, "no input", HoldCode.UNABLE_TO_OPEN_INPUT, 2)
    )
    cluster.release(1)
    hold(cluster, 1, "because")
    cluster.delete(1, reason="enough")

    events = read_by_htcondor(cluster, tmp_path)
    assert [int(event.type) for event in events] == [0, 1, 4, 21, 4, 12, 13, 4, 12, 9]
    assert has(events[2], TerminatedAndRequeued=True, TerminatedNormally=False, TerminatedBySignal=9)
    assert has(events[3], ErrorMsg="no input", HoldReasonCode=8, HoldReasonSubCode=2)
    assert has(events[5], HoldReason="Error from slot1_1@node1: no input", HoldReasonCode=8)
    assert has(events[8], HoldReason="because", HoldReasonCode=1, HoldReasonSubCode=4)
    assert has(events[9], Reason="enough")


@BOTH_FORMS
def test_submit_event_repeats_each_procs_notes(cluster, tmp_path, xml):
    cluster.queue(2, UserLogUseXML=xml, DAGNodeName=['"a"', '"b"'], SubmitEventUserNotes='"mine"')

    notes = [
        (event.proc, event["LogNotes"], event["UserNotes"]) for event in read_by_htcondor(cluster, tmp_path)
    ]
    assert notes == [(0, "DAG Node: a", "mine"), (1, "DAG Node: b", "mine")]


def test_each_proc_has_its_own_log_and_shares_the_dags(cluster):
    paths = ['"/a"', '"b"', 'strcat("/c", ProcId)', '"/dev/null"', '"/dag"']
    cluster.queue(5, UserLog=paths, Iwd='"/iwd"', DAGManNodesLog='"/dag"', UserLogUseXML="true")

    logs = logs_of(cluster)
    procs = {path: [event.id[1] for event in EventReader().feed(text)] for path, text in logs.items()}
    assert procs == {"/a": [0], "/iwd/b": [1], "/c2": [2], "/dag": [0, 1, 2, 3, 4]}
    assert [path for path, text in logs.items() if b"<c>" not in text] == ["/dag"]


def test_large_cluster_is_told_once_for_each_proc(cluster):
    cluster.queue(2500)

    assert [event.id for event in EventReader().feed(logs_of(cluster)["/work/log"])] == [
        (1, proc, 0) for proc in range(2500)
    ]


@BOTH_FORMS
@settings(max_examples=15)
@given(st.text(st.characters() | st.sampled_from("\n\r<>&.\udc80"), min_size=1))
@example("x\n...\n005 (001.000.000) 2027-01-15 08:00:00 Job terminated.\n...\n")
@example('</s></a>\n</c>\n<c><a n="EventTypeNumber"><i>5</i></a>')
@example("...")
@example("long" * 5000)
def test_users_text_cannot_forge_an_event(tmp_path_factory, xml, text):
    cluster = Cluster()
    cluster.queue(UserLogUseXML=xml, SubmitEventNotes=quote(text.replace("\0", "")))
    hold(cluster, 1, text)
    cluster.delete(1, reason=text)

    log = logs_of(cluster)["/work/log"]
    assert [int(event.type) for event in read_by_htcondor(cluster, tmp_path_factory.mktemp("log"))] == [
        0,
        12,
        9,
    ]
    assert [event.code for event in EventReader().feed(log)] == [0, 12, 9]
    if xml == "true":
        assert len(ElementTree.fromstring(b"<log>" + log + b"</log>")) == 3


@BOTH_FORMS
@settings(max_examples=20)
@given(st.integers(1, 200), st.sampled_from([b"\n", b"\r\n"]))
def test_reader_finds_the_same_events_however_the_log_arrives(xml, size, newline):
    cluster = Cluster()
    cluster.add_hosts()
    cluster.finish(cluster.queue(UserLogUseXML=xml), process=PROCESS)
    log, reader = b"\xef\xbb\xbf" + logs_of(cluster)["/work/log"].replace(b"\n", newline), EventReader()

    events = [event for start in range(0, len(log), size) for event in reader.feed(log[start : start + size])]
    assert [(event.code, event.id) for event in events] == [(code, (1, 0, 0)) for code in (0, 40, 40, 1, 5)]
    assert events[3].host == "<node1:0?alias=node1>"


@pytest.mark.parametrize(("digits", "status"), [("3", 3), ("3" * 5000, None), ("٣", None)], ids=range(3))
def test_only_a_plausible_number_is_an_exit_code(digits, status):
    text = f"005 (007.000.000) Job terminated.\n\t(1) Normal termination (return value {digits})\n...\n"
    assert [event.status for event in EventReader().feed(text.encode())] == [status]
