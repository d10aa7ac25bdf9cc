"""`gridherd simulate --report`, read as a document. tests/integration/dashboard opens it in a browser."""

import json
import os

import lxml.html
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from gridherd.cli.common import CommandFailed
from gridherd.cli.main import gridherd
from gridherd.simulator.report.page import render
from gridherd.simulator.schedule import Schedule
from gridherd.simulator.traces import TraceJob

# The third job fits before the second, which needs the whole machine. On the real one it did not pass.
TRACE = """; MaxProcs: 4
1 0 0 100 3 -1 -1 3 100 -1 1 1
2 1 109 50 4 -1 -1 4 50 -1 1 2
3 2 158 5 1 -1 -1 1 60 -1 1 1
"""


@pytest.fixture(autouse=True)
def trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.swf").write_text(TRACE)
    return tmp_path / "t.swf"


def simulate(arguments):
    return CliRunner().invoke(gridherd, ["simulate", *arguments.split()], catch_exceptions=False)


def report(options=""):
    assert simulate(f"t.swf --report r.html {options}").exit_code == 0
    return lxml.html.parse("r.html").getroot()


def rows(page, table):
    """The cells of each row, with a star on the best."""
    return {
        row[0].xpath("string((span | text())[1])"): [
            cell.text_content() + "*" * len(cell) for cell in row[1:]
        ]
        for row in page.xpath(f"//*[@aria-label='{table}']//tbody/tr")
    }


def points(page, title, policy):
    (line,) = page.xpath(f"//figure[.//h3='{title}']//g[@class='{policy}']//polyline/@points")
    return [tuple(map(float, point.split(","))) for point in line.split()]


def test_the_tables_compare_the_policies_with_what_happened():
    page = report("--policy fifo --policy EASY --policy fifo")
    assert rows(page, "Figures by policy") == {
        "fifo": ["1 min 22 s", "1 min 39 s", "2 min 28 s", "2 min 28 s", "6.43", "81.5%"],
        "easy": ["33 s*", "0 s*", "1 min 39 s*", "1 min 39 s*", "1.66*", "84.2%*"],
        "recorded": ["1 min 29 s", "1 min 49 s", "2 min 38 s", "2 min 38 s", "6.83", "76.5%"],
    }
    assert rows(page, "Mean wait by user") == {
        "user1": ["2", "60.4%", "1 min 14 s", "0 s*", "1 min 19 s"],
        "user2": ["1", "39.6%", "1 min 39 s", "1 min 39 s", "1 min 49 s"],
    }


def test_the_plots_show_the_schedule():
    page = report()
    # Heights count from the top. Two jobs of three start at once.
    started = points(page, "How soon jobs start", "easy")
    assert (started[0], started[-1]) == ((0, 33.33), (100, 0))
    assert {height for _, height in points(page, "Utilisation", "fifo")} >= {25, 0, 75, 100}
    assert page.xpath("//figure[.//h3='Wait by width']//g[@class='fifo']//title/text()") == [
        "fifo, ≤1: 2 min 28 s (jobs: 1)",
        "fifo, ≤4: 49.5 s (jobs: 2)",
    ]


def test_the_record_is_left_out_for_another_machine_or_if_it_has_gaps(trace):
    policies = ["fifo", "easy", "responsive", "fair_share"]
    assert list(rows(report("--slots 5"), "Figures by policy")) == policies
    trace.write_text(TRACE.replace("158", "-1"))
    assert list(rows(report(), "Figures by policy")) == policies


def test_several_policies_give_a_list_in_json():
    printed = json.loads(simulate("t.swf --policy fifo --policy easy --json").output)
    assert [(each["policy"], each["max_wait_s"]) for each in printed] == [("fifo", 148), ("easy", 99)]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("./t.swf", "would replace the trace"),
        ("no/r.html", "there is no directory no"),
        ("/dev/full", "cannot write /dev/full: No space"),
        ("", "needs a file's name"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_by_its_cause(target, message, trace):
    with pytest.raises(CommandFailed, match=message):
        simulate(f"t.swf --report={target}")
    assert (os.listdir(), trace.read_text()) == (["t.swf"], TRACE)


def test_faults_have_no_report():
    assert "--report does not go with --faults" in simulate("--faults --report r.html").output


def test_names_stay_text():
    jobs = [TraceJob(0, 1, 1, 1, "<script>\x1b", None)]
    page = lxml.html.fromstring(render("</title><img>é\udcff", jobs, 0, [Schedule("easy", 1, jobs, [0])]))
    assert page.findtext(".//h1") == r"Policies compared on </title><img>é\udcff"
    assert list(rows(page, "Mean wait by user")) == [r"<script>\x1b"]
    assert not page.xpath("//script | //img | //@src | //@href")


SECONDS = st.integers(0, 100) | st.integers(0, 10**9)


@settings(max_examples=30)
@given(st.lists(st.tuples(SECONDS, SECONDS, SECONDS, st.integers(1, 10**6)), min_size=1, max_size=8))
def test_any_schedule_is_averaged_exactly_and_drawn_within_the_axes(records):
    records.sort()
    jobs = [TraceJob(submitted, run + 1, slots, run + 1, "ann", None) for submitted, _, run, slots in records]
    schedule = Schedule("easy", 10**6, jobs, [submitted + wait for submitted, wait, *_ in records])
    edges = np.linspace(0, schedule.length, 8)
    assert schedule.utilisation_between(edges).mean() == pytest.approx(schedule.figures().utilisation)
    assert schedule.waiting_between(edges) @ np.diff(edges) == pytest.approx(schedule.waits.sum())

    page = lxml.html.fromstring(render("t", jobs, 0, [schedule]))
    for title in page.xpath("//h3/text()"):
        assert all(0 <= place <= 100 for point in points(page, title, "easy") for place in point), title
