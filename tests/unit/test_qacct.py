"""qacct's filters and sums, on the real spool."""

import re

import pytest
from support.commands import answer, output
from support.model import ALICE, BOB

from gridherd.core.endings import on_reports
from gridherd.model.attempts import Cause, Outcome, Result, Usage
from gridherd.model.hosts import Ended
from gridherd.model.settings import Project
from gridherd.spool import accounting

SUMS = "    WALLCLOCK         UTIME         STIME           CPU             MEMORY                 IO                IOW"  # noqa: E501


@pytest.fixture(params=[2, 5000], ids=["in pages", "at once"])
def past(cluster, request, monkeypatch):
    """A job a day from 15 January 2027, 08:00. Wall clocks are powers of two, so a sum tells its parts."""
    monkeypatch.setattr(accounting, "ROWS_SEARCHED", request.param)
    monkeypatch.setattr(accounting, "RECORDS_READ", request.param - 1)
    cluster.add_hosts(2, slots=4)
    cluster.configure(Project("prj"))
    jobs = (
        ("-N first -A it's -l h=node1", ALICE),
        ("-N wide -P prj -pe smp 2 -l h=node2", ALICE),
        ("-N first -t 1-3 -l h=node1", BOB),
    )
    wall = 1
    for options, owner in jobs:
        job = cluster.submit(options, owner=owner)
        cluster.advance(3600)
        for attempt in list(cluster.state.jobs[job].running.values()):
            result = Result(Outcome(Cause.FINISHED, 0), usage=Usage(wall, 0.5, 0.25, blocks_out=2**20))
            on_reports(cluster.state, attempt.host, (Ended(attempt.id, result),), cluster.now)
            wall *= 2
        cluster.advance(23 * 3600)
    return cluster


def records(cluster, options):
    return re.findall(r"jobnumber +(\d+) *\ntaskid +(\w+)", output(cluster, f"qacct {options}"))


def test_the_total(past):
    assert output(past, "qacct").splitlines() == [
        "Total System Usage",
        SUMS,
        "=" * len(SUMS),
        "           31         2.500         1.250         3.750              0.000              2.500"
        "              0.000",
    ]


def test_every_heading_at_once(past):
    lines = output(past, "qacct -o -g -h -q -P -D -A -pe -slots -ar").splitlines()
    assert [line[: -len(SUMS)] for line in (lines[0], *lines[2:])] == [
        "HOST  CLUSTER QUEUE GROUP OWNER PROJECT DEPARTMENT        PE   SLOTS AR    ACCOUNT ",
        "node1 all.q         staff bob   NONE    defaultdepartment NONE     1     0 sge     ",
        "node1 all.q         users alice NONE    defaultdepartment NONE     1     0 it's    ",
        "node2 all.q         users alice prj     defaultdepartment smp      2     0 sge     ",
    ]


def test_filters(past):
    expected = {
        "-o": [3, 28],
        "-u bob": [28],
        "-g users -h node1": [1],
        "-o 'a*'": [],
        "-o '\udcff'": [],
        '-A "it\'s"': [1],
        "-P NONE": [29],
        "-pe smp -slots 2": [2],
        "-ar 1": [],
        "-D other": [],
        "-q": [31],
        "-q 'all*'": [29, 2],
        "-q all.q@node2": [2],
        "-q '*@@allhosts'": [29, 2],
        "-b 202701160800": [30],
        "-e 202701160800": [3],
        "-e 202701160800 -E": [1],
        "-b 202701150900 -d 1": [2],
        "-e 202701170900 -d 1": [28],
        "-d 999999999999": [31],
    }
    for options, walls in expected.items():
        lines = output(past, f"qacct {options}").partition("=\n")[2].splitlines()
        assert [int(line.split()[-7]) for line in lines] == walls, options


def test_records_are_chosen_by_the_same_filters(past):
    assert records(past, "-j first") == [("1", "undefined"), ("3", "1"), ("3", "2"), ("3", "3")]
    assert records(past, "-j 'f*' -o bob -t 1-3:2") == [("3", "1"), ("3", "3")]
    assert records(past, "-j -h node2") == [("2", "undefined")]
    assert output(past, "qacct -j -h node2").endswith(output(past, "qacct -h node2"))
    assert answer(past, "qacct -j 1 -o bob") == (1, "", "error: job id 1 not found")


@pytest.mark.parametrize(
    "options", ["-slots x", "-d -1", "-b 13011200", "-t 1", "-q a,b", "-l h=x", "-f file"]
)
def test_bad_options_are_refused_by_name(cluster, options):
    code, out, error = answer(cluster, f"qacct {options}")
    assert (code, out) == (1, "") and options.split()[0] in error.splitlines()[-1]
