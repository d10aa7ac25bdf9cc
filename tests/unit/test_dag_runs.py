"""DAGMan's rules, on the state machine."""

import random
from collections import Counter

import pytest

from gridherd.dialects.htcondor.dag.jobs import Jobs
from gridherd.dialects.htcondor.dag.nodes import script_of
from gridherd.dialects.htcondor.dag.parser import parse_dag
from gridherd.dialects.htcondor.dag.reports import rescue_file
from gridherd.dialects.htcondor.dag.run import REMOVED, Began, Ended, Fact, Queued, Removed, Rules, Run, Step
from gridherd.dialects.htcondor.event_log.reading import EventReader
from gridherd.model.codec import decode, encode

CHAIN = "JOB a s\nJOB b s\nPARENT a CHILD b\n"
SCRIPTS = "SCRIPT PRE a pre\nSCRIPT POST a post\n"


def run_of(*texts, **rules):
    return Run(parse_dag([str(n) for n in range(len(texts))], lambda n: texts[int(n)]), Rules(**rules))


def play(run, values):
    """Run one step at a time. `values` has, for each step, what it returns each time, and then 0."""
    steps = []
    while node := run.next_node():
        run.apply(Began(node.name))
        steps.append(step := f"{node.name}.{run.progress[node].step.name.lower()}")
        run.apply(Ended(node.name, values[step].pop(0) if values.get(step) else 0))
    return " ".join(steps), run.exit_code


@pytest.mark.parametrize(
    ("lines", "values", "steps", "code"),
    [
        (SCRIPTS, {}, "a.pre a.job a.post b.job", 0),
        ("", {"a.job": [1]}, "a.job", 1),
        (SCRIPTS, {"a.job": [1]}, "a.pre a.job a.post b.job", 0),
        (SCRIPTS, {"a.post": [1]}, "a.pre a.job a.post", 1),
        (SCRIPTS, {"a.pre": [1]}, "a.pre", 1),
        (SCRIPTS + "PRE_SKIP a 4", {"a.pre": [4]}, "a.pre b.job", 0),
        (
            SCRIPTS + "RETRY a 2",
            {"a.pre": [1], "a.post": [1]},
            "a.pre" + " a.pre a.job a.post" * 2 + " b.job",
            0,
        ),
        ("RETRY a 1", {"a.job": [1, -9]}, "a.job a.job", 1),
        ("RETRY a 5 UNLESS-EXIT 3", {"a.job": [1, 3]}, "a.job a.job", 1),
        ("JOB c s\nRETRY a 5\nABORT-DAG-ON a 3", {"a.job": [3]}, "a.job", 3),
        ("ABORT-DAG-ON a 0 RETURN 0", {}, "a.job", 0),
        (SCRIPTS + "ABORT-DAG-ON a 3", {"a.job": [3]}, "a.pre a.job a.post b.job", 0),
        ("FINAL z s", {"a.job": [1]}, "a.job z.job", 0),
        ("FINAL z s\nABORT-DAG-ON a 3", {"a.job": [3], "z.job": [7]}, "a.job z.job", 1),
        ("JOB c s\nJOB d s\nPRIORITY d 1\nPRIORITY b 1", {}, "d.job a.job b.job c.job", 0),
        ("DONE a", {}, "b.job", 0),
    ],
)
def test_rule(lines, values, steps, code):
    assert play(run_of(CHAIN + lines), values) == (steps, code)


def test_post_script_is_told_that_the_pre_script_failed():
    run = run_of(
        "JOB a s\nSCRIPT PRE a x\nSCRIPT POST a y $job $RETURN $PRE_SCRIPT_RETURN x$JOB", always_run_post=True
    )
    run.apply(Began("a"))
    run.apply(Ended("a", 4))

    assert script_of(run, run.next_node(), 1) == ["./y", "a", "-1004", "4", "x$JOB"]


def test_final_node_waits_for_what_a_removal_stops():
    run = run_of(CHAIN + "JOB c s\nRETRY a 3\nFINAL z s")
    run.apply(Began("a"))
    run.apply(Removed())
    assert (run.next_node(), run.exit_code) == (None, None)

    run.apply(Ended("a", REMOVED))
    assert play(run, {}) == ("z.job", 0)


def test_job_ends_with_its_last_proc_and_has_the_first_failure():
    def note(code, proc, line=""):
        (event,) = EventReader().feed(f"{code:03} (007.{proc:03}.000) date\n{line}\n...\n".encode())
        return jobs.note(event)

    jobs = Jobs()
    jobs.add(Queued("a", 7, 3))
    assert not any([note(1, 0), note(12, 1), note(5, 2, "\t(1) Normal termination (return value 0)")])
    assert (jobs.not_running, len(jobs.held), jobs.spoilt) == (1, 1, set())
    for _ in range(2):
        assert note(5, 0, "\t(0) Abnormal termination (signal 9)") is None
    assert jobs.spoilt == {7}
    assert (note(9, 1), jobs.not_running, jobs.held) == (Ended("a", -9), 0, set())


def random_dag(rng):
    names = [f"n{number}" for number in range(rng.randint(1, 12))]
    lines = [f"JOB {name} s" for name in names] + ["MAXJOBS few 1", "MAXJOBS some 2"]
    for _ in range(rng.randint(0, 5) if names[1:] else 0):
        chosen = sorted(rng.sample(names, rng.randint(2, min(len(names), 5))), key=names.index)
        chosen.insert(rng.randint(1, len(chosen) - 1), "CHILD")
        lines.append(f"PARENT {' '.join(chosen)}")
    extras = [
        "RETRY {} 2",
        "SCRIPT PRE {} x",
        "SCRIPT POST {} x",
        "CATEGORY {} few",
        "CATEGORY {} some",
        "PRIORITY {} 3",
    ]
    lines += [rng.choice(extras).format(rng.choice(names)) for _ in range(rng.randint(0, 20))]
    return "\n".join(rng.sample(lines, len(lines)))


def check_limits(run, rules):
    steps = Counter(run.progress[node].step for node in run.active)
    for step, limit in zip((Step.JOB, Step.PRE, Step.POST), rules.values(), strict=True):
        assert steps[step] <= (limit or 99)
    categories = Counter(node.category for node in run.active if run.progress[node].step is Step.JOB)
    assert categories["few"] <= 1 and categories["some"] <= 2
    assert +run.counts == Counter(progress.step for progress in run.progress.values())


def test_random_runs_keep_order_and_limits_through_crashes_and_rescues():
    for rng in map(random.Random, range(150)):
        text, rules = random_dag(rng), {f"max_{name}": rng.randint(0, 3) for name in ("jobs", "pre", "post")}
        run, journal, begun = run_of(text, **rules), [], set()
        while run.exit_code is None:
            if (node := run.next_node()) and (not run.active or rng.random() < 0.7):
                assert all(run.progress[parent].step is Step.DONE for parent in node.parents())
                step = node.name, run.progress[node].step, run.progress[node].retry
                assert step not in begun and step[2] <= node.retries
                begun.add(step)
                fact = Began(node.name)
            else:
                fact = Ended(rng.choice(list(run.active)).name, rng.choice([0, 0, 0, 1]))
            journal.append(encode(fact))
            run.apply(fact)
            if rng.random() < 0.05:
                run = run_of(text, **rules)
                for line in journal:
                    run.apply(decode(line, Fact))
            check_limits(run, rules)

        for node, progress in run.progress.items():
            is_blocked = any(run.progress[parent].step is not Step.DONE for parent in node.parents())
            assert progress.step in ([Step.FUTILE] if is_blocked else [Step.DONE, Step.FAILED])
        left = {node.name for node, progress in run.progress.items() if progress.step is not Step.DONE}
        assert run.exit_code == bool(left)
        steps, code = play(run_of(text, rescue_file(run, "x.dag", 0)), {})
        assert ({step.partition(".")[0] for step in steps.split()}, code) == (left, 0)
