"""A job's attributes are stored as text, so whatever is accepted must parse again."""

import pytest
from support.commands import answer
from support.model import ALICE

from gridherd.classad import quote
from gridherd.classad.limits import MAX_LENGTH, MAX_NESTING
from gridherd.core.condor.completion import complete, preview
from gridherd.core.condor.implied import Platform
from gridherd.core.condor.orders import Order, Verb, choose
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.dialects.htcondor.sent_ads import expression_of
from gridherd.dialects.htcondor.submit import Description, SubmitError, Surroundings, expand
from gridherd.model.api.operations import Expression
from gridherd.model.api.problems import Problem
from gridherd.model.condor.ads import ProcAds
from gridherd.model.refusals import Refused
from gridherd.model.settings import GLOBAL, SitePolicy
from gridherd.model.spec import Origin

PLATFORM = Platform("X86_64", "login")
DEEPEST = "!" * (MAX_NESTING - 1) + "a"
# It is written out as a call of `real`, which is one level more.
DEEPER_WHEN_WRITTEN = DEEPEST.replace("a", "1e999")
TOO_DEEP = f"cannot be stored: the expression is nested more than {MAX_NESTING} deep"


def submitted(lines):
    surroundings = Surroundings(lambda asked: ["0:"] * len(asked), "/work", {}, "alice", 1, 0)
    ads = expand(Description("job.sub", f"executable = job\n{lines}"), surroundings).ads
    return spec_of(complete(ads, PLATFORM), Origin()).ads


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("priority = 1e19", "must eval to an integer"),
        ("max_retries = -1e300", "must eval to an integer"),
        ("arguments = $INT(1e19)", "does not evaluate to an integer"),
        (f"max_retries = {2**63 - 1}\non_exit_remove = {DEEPEST}", f"OnExitRemove {TOO_DEEP}"),
        (f"retry_request_memory = {DEEPEST}", f"RetryRequestMemory {TOO_DEEP}"),
        (f"requirements = {DEEPER_WHEN_WRITTEN}", f"Requirements {TOO_DEEP}"),
    ],
    ids=lambda text: text[:20],
)
def test_a_command_that_outgrows_a_limit_is_named_with_its_line(lines, message):
    with pytest.raises(SubmitError, match=f"^on Line [23] of job.sub: .*{message}"):
        submitted(lines)


def test_what_is_just_within_the_limits_is_kept():
    ads = submitted(f"priority = {-(2**63)}\nrank = {DEEPEST}")
    assert (ads.text("JobPrio", 0), ads.text("Rank", 0)) == (str(-(2**63)), DEEPEST.replace("!", " !"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("Requirements", DEEPEST, TOO_DEEP),
        ("Rank", quote(DEEPER_WHEN_WRITTEN), TOO_DEEP),
        ("Own", f"!{DEEPEST}", TOO_DEEP),
        ("Own", str(2**63), "cannot be stored: the integer does not fit in 64 bits"),
        ("Own", quote("\1" * (MAX_LENGTH // 4)), "cannot be stored: the expression is longer than"),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.parametrize("admit", [preview, lambda *given: spec_of(complete(*given), Origin())])
def test_any_clients_ads_are_refused_if_they_could_not_be_read_back(name, text, message, admit):
    for ads in ProcAds(1, {"Cmd": '"a"', name: text}), ProcAds(2, {"Cmd": '"a"'}, {name: (None, text)}):
        with pytest.raises(Refused, match=f"^{name} {message}"):
            admit(ads, PLATFORM)


def test_the_sites_clauses_count_in_a_new_job_and_in_an_edit(cluster):
    free = cluster.queue()
    cluster.configure(SitePolicy(GLOBAL, max_run_time="100"))
    with pytest.raises(Refused, match=f"PeriodicRemove {TOO_DEEP}"):
        cluster.queue(PeriodicRemove=DEEPEST)
    cluster.queue()
    assert TOO_DEEP in answer(cluster, f"condor_qedit alice PeriodicRemove {DEEPEST}").error
    order = Order(Verb.EDIT, ALICE, False, [], None, edits={"PeriodicRemove": DEEPEST})
    with pytest.raises(Refused, match=TOO_DEEP):
        choose(cluster.state, order, cluster.now)
    assert not cluster.ad(free).proc.edits


@pytest.mark.parametrize(
    "value", [2**63, "\1" * (MAX_LENGTH // 4), Expression(DEEPER_WHEN_WRITTEN)], ids=type
)
def test_a_programs_value_is_refused_with_its_field(value):
    with pytest.raises(Problem, match="Own is not an expression"):
        expression_of("Own", value, "/attributes/Own")


def test_an_edit_is_judged_as_it_is_written_out(cluster):
    job = cluster.queue()
    assert TOO_DEEP in answer(cluster, f"condor_qedit {job} Rank {DEEPER_WHEN_WRITTEN}").error


def test_a_priority_stops_at_the_largest_integer(cluster):
    job = cluster.queue(JobPrio=2**63 - 2)
    assert answer(cluster, f"condor_prio +5 {job}").code == 0
    assert cluster.values(job, "JobPrio") == (2**63 - 1,)


def test_constraints_that_are_too_deep_together_are_refused(cluster):
    assert "Parse error" in answer(cluster, f"condor_q -constraint {DEEPEST} -constraint true").error
