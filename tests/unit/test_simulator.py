import gzip
import math

import pytest

from gridherd.model.settings import Policy
from gridherd.simulator.replay import replay
from gridherd.simulator.traces import BadTrace, read_trace


def swf(number, submitted, runtime, slots, limit):
    return f"{number} {submitted} -1 {runtime} {slots} -1 -1 -1 {limit} -1 1 1 1 -1 -1 -1 -1 -1\n"


# The second job needs the whole machine, the third fits before it, and the last two are not usable.
TRACE = "; MaxProcs: 4\n" + "".join(
    swf(number, *job)
    for number, job in enumerate(
        [(0, 100, 3, 100), (1, 500, 4, 50), (2, 5, 1, 60), (3, -1, 1, 9), (4, 9, 1, -1)]
    )
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "trace").write_text(TRACE)
    return tmp_path / "trace"


@pytest.mark.parametrize(("policy", "waits"), [(Policy.EASY, (0, 99, 0)), (Policy.FIFO, (0, 99, 148))])
def test_the_figures_follow_their_definitions(path, policy, waits):
    trace = read_trace(path)
    figures = replay(trace.jobs, trace.slots, policy).figures()
    assert (figures.jobs, trace.skipped, figures.max_wait_s) == (3, 2, max(waits))
    assert figures.mean_wait_s == pytest.approx(sum(waits) / 3)
    assert figures.mean_bounded_slowdown == pytest.approx((1 + 149 / 50 + max(1, (waits[2] + 5) / 10)) / 3)
    assert figures.utilisation == pytest.approx(505 / (4 * max(150, 2 + waits[2] + 5)))


def test_a_gzipped_or_windows_file_is_the_same_trace(path):
    plain = read_trace(path)
    path.write_bytes(gzip.compress(("\ufeff" + TRACE.replace("\n", "\r\n\r\n")).encode()))
    assert read_trace(path) == plain


def test_an_accounting_file_gives_jobs_and_the_machines_size(path):
    def record(owner, times, slots, category, pe_task="NONE"):
        fields = ["q", "h", "g", owner, "n", 1, "sge", 0, *times, *[0] * 23, slots, 0, 0, 0, 0, category]
        return ":".join(map(str, [*fields, 0, pe_task, 0, 0, 0])) + "\n"

    path.write_text(
        "# Version: 8.1.9\n"
        + record("ann", (10, 20, 50), 2, "-l h_rt=0:1:0,mem=1G -pe smp 2")
        + record("ann", (10, 20, 40), 2, "NONE", "1.node2")
        + record("bob", (5, 30, 30), 1, "NONE")
    )
    trace = read_trace(path)
    assert [job[:5] for job in trace.jobs] == [(5, 1, 1, math.inf, "bob"), (10, 30, 2, 60, "ann")]
    assert (trace.slots, replay(trace.jobs, 2, Policy.FAIR_SHARE).figures().max_wait_s) == (3, 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TRACE.encode() + b"7 8 nine\n", "trace:7"),
        (b"; nothing\n", "has no job"),
        (gzip.compress(TRACE.encode())[:-9], "cannot read"),
        (TRACE.encode("utf-16"), "UTF-16"),
    ],
    ids=["bad line", "empty", "cut short", "wide"],
)
def test_a_bad_trace_is_refused_by_its_cause(path, content, message):
    path.write_bytes(content)
    with pytest.raises(BadTrace, match=message):
        read_trace(path)
