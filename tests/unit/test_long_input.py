"""Input whose cost would grow faster than its length is refused, or read in one pass.

The sizes are such that a quadratic reader would run into the tests' timeout.
"""

import pytest
from support.commands import answer

from gridherd.dialects.gridengine.config.forms import by_place
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.submit import Description, SubmitError, Surroundings, expand
from gridherd.model.patterns import MAX_PATTERN, fits_pattern
from gridherd.model.refusals import Refused

OPEN_BRACKETS = "[" * 60_000


def many(form, count):
    return "".join(map(form.format, range(count)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"-l arch={OPEN_BRACKETS}", "a pattern is longer than 255 characters"),
        ("-l hostname=" + "İ" * 200 + "*", "a pattern is longer than 255 characters"),
        (f"-q {OPEN_BRACKETS}", "unknown queue"),
        (f"-pe {OPEN_BRACKETS} 1", "does not exist"),
        (f"-hold_jid {OPEN_BRACKETS}", "wait for, a pattern is longer than 255 characters"),
        (f"-hold_jid_ok {many('j{}*,', 20_000)}", "the patterns have more than 65,536 characters"),
        (f"-l h={many('n{}|', 20_000)}n", "its requests have more than 65,536 characters"),
    ],
    ids=lambda text: ascii(text[:16]),
)
def test_a_job_with_too_much_of_patterns_is_refused(cluster, options, message):
    cluster.add_hosts()
    with pytest.raises((CommandError, Refused), match=message):
        cluster.submit(options)


def test_plain_names_may_be_many(cluster):
    cluster.add_hosts(2)
    job = cluster.submit(f"-l h={many('n{}|', 5000)}node2 -hold_jid {many('a_long_name_of_job_{},', 4000)}")
    assert cluster.layout(job) == {"node2": 1}


def test_a_pattern_past_the_limit_is_a_plain_name(cluster):
    assert fits_pattern("a", "*" * MAX_PATTERN)
    assert not fits_pattern("a", too_long := "*" * (MAX_PATTERN + 1))
    assert fits_pattern(too_long, too_long)
    job = cluster.submit()
    assert answer(cluster, f"qdel {OPEN_BRACKETS}").code == 1
    assert cluster.state.queued(job)


def test_getenv_has_the_same_limits():
    surroundings = Surroundings(lambda asked: ["0:"] * len(asked), "/", {"A": "1"}, "alice", 1, 0)
    with pytest.raises(SubmitError, match=r"Line 2 .* in getenv, a pattern is longer"):
        expand(Description(text=f"executable = a\ngetenv = {OPEN_BRACKETS}"), surroundings)


def test_many_edits_of_a_large_context(cluster):
    job = cluster.submit(f"-ac {many('a{}=1,', 60_000)} {many('-dc a{} ', 59_999)} -ac b=2")
    assert cluster.state.jobs[job].spec.context == {"a59999": "1", "b": "2"}


def test_blanks_in_a_queues_value():
    blanks = " " * 500_000
    assert by_place(f"a{blanks}b,{blanks}[h=1]{blanks}[i=2]") == {"": f"a{blanks}b", "h": "1", "i": "2"}


@pytest.mark.parametrize(("lines", "code"), [(200, 0), (201, 1)])
def test_a_file_of_attributes_has_few_lines(cluster, lines, code):
    found = answer(cluster, "qconf -Aattr queue more all.q", files={"more": many("hostlist h{}\n", lines)})
    assert (found.code, "more than 200 lines" in found.error) == (code, bool(code))


def test_many_clauses_may_not_each_read_much_of_their_job(cluster):
    cluster.add_hosts()
    large = {"Text": f'"{"a" * 600_000}"'}
    once, often = (
        "size(Text) > 0" + many(' && Machine != "n{}"', 200),
        many("size(Text) > {} && ", 9) + "true",
    )
    assert cluster.running(cluster.queue(Requirements=once, **large)) == [1]
    with pytest.raises(Refused, match="more work than one evaluation may"):
        cluster.queue(Requirements=often, **large)
    edited = cluster.queue(**large)
    assert answer(cluster, f"condor_qedit {edited} Requirements '{often}'").code == 0
    assert "more work than one evaluation may" in str(cluster.why(edited))
