"""DAG files, as users write and save them."""

import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridherd.classad import parse
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.dag.graph import BadDag
from gridherd.dialects.htcondor.dag.nodes import as_node, description_of
from gridherd.dialects.htcondor.dag.options import DAGMAN, SUBMIT_DAG, parse_options, submit_file
from gridherd.dialects.htcondor.dag.parser import parse_dag
from gridherd.dialects.htcondor.dag.run import Rules, Run
from gridherd.dialects.htcondor.quoting import split_arguments
from gridherd.dialects.htcondor.submit import Description, Surroundings, expand
from gridherd.model.condor.dags import DagJob

EVERYTHING = r"""# A comment
PARENT a b CHILD c
JOB a a.sub DIR "my dir" NOOP
Job b b.sub done
JOB c {
    executable = /bin/true
} DIR d
SUBDAG EXTERNAL d inner.dag
FINAL z z.sub
VARS a x="1" \
       y = "say \"hi\" \\ \n"
Vars a APPEND +Z="é"
Retry ALL_NODES 2
RETRY b 3 UNLESS-EXIT -9
SCRIPT PRE ALL_NODES "my script" $JOB  1
SCRIPT POST z post
PRE_SKIP a 7
ABORT-DAG-ON a 3 RETURN 0
PRIORITY c -4
CATEGORY c big
MAXJOBS big 2
"""


def dag_of(text, **others):
    def read(path):
        if path not in (files := {"x.dag": text} | others):
            raise ValueError("No such file or directory")
        return files[path]

    return parse_dag(["x.dag"], read)


def ads_of(description):
    all_is_well = Surroundings(lambda asked: ["0:"] * len(asked), "/work", {}, "alice", 7, 0)
    return expand(description, all_is_well).ads


def value(ads, name):
    return parse(ads.text(name, 0)).constant


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n  ").strip(),
        lambda text: re.sub(
            r"\b(JOB|PARENT|CHILD|DIR|ALL_NODES|PRE) ", lambda word: word[0].lower(), text
        ).replace("$job", "$JOB"),
    ],
)
def test_every_line_however_the_file_was_saved(saved):
    dag = dag_of(saved(EVERYTHING))
    a, b, c, d, z = dag.nodes.values()

    assert (a.source, a.directory, a.noop, b.done, d.is_subdag) == ("a.sub", "my dir", True, True, True)
    assert (c.description.split(), c.directory) == (["executable", "=", "/bin/true"], "d")
    assert (a.variables, a.appended) == ({"x": "1", "y": r'say "hi" \ \n'}, {"+Z": "é"})
    assert [(node.retries, node.unless_exit) for node in (a, b, z)] == [(2, None), (3, -9), (0, None)]
    assert (d.pre, z.pre, z.post) == (("my script", "$JOB", "1"), (), ("post",))
    assert (a.pre_skip, a.abort, c.priority, c.category) == (7, (3, 0), -4, "big")
    assert (list(c.parents()), dag.final, dag.throttles) == ([a, b], z, {"big": 2})


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("SPLICE s s.dag", "gridherd does not support SPLICE"),
        ("SCRIPT DEFER 4 30 PRE a x", "gridherd does not support SCRIPT DEFER"),
        ("JOBS b b.sub", "JOBS is not a DAG command"),
        ("executable = x", "this looks like a submit file"),
        ("JOB a b.sub", "node a is defined already, in x.dag (line 1)"),
        ("JOB b", "JOB: the file is missing"),
        ("JOB b b.sub # mine", "unexpected text: # mine"),
        ("JOB child b.sub", "child cannot be a node's name"),
        ("JOB b {\nqueue", "has no closing }"),
        ("PARENT a CHILD A", "unknown node A"),
        ("PARENT a", "expected PARENT, some nodes, CHILD"),
        ("PARENT a CHILD a", "cycle: a -> a"),
        ("PARENT c CHILD a\nJOB b x\nJOB c x\nPARENT a CHILD b\nPARENT b CHILD c", "cycle: a -> b -> c -> a"),
        ("PARENT a CHILD z\nFINAL z z.sub", "cannot apply to the final node z"),
        ("VARS a x=1", 'expected name="value", not x=1'),
        ("VARS a x=\u201c1\u201d", 'expected name="value"'),
        ('VARS a queued="1"', "cannot begin with queue"),
        ("RETRY a -1", "must be at least 0"),
        ("RETRY a many", "must be a whole number, not many"),
        ("INCLUDE x.dag", "x.dag includes itself"),
        ("INCLUDE gone", "can't read gone: No such file or directory"),
    ],
)
def test_mistake_is_named_with_its_file_and_line(lines, message):
    with pytest.raises(BadDag, match=r"^x\.dag \(line 2\): .*" + re.escape(message)):
        dag_of(f"JOB a a.sub\n{lines}\n")


def test_includes_that_multiply_are_refused():
    files = {f"f{n}": f"INCLUDE f{n + 1}\n" * 10 for n in range(15)} | {"f15": ""}
    with pytest.raises(BadDag, match="at most 1000 files"):
        dag_of("INCLUDE f0", **files)


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from([*EVERYTHING.split(), "@=e", "@e", "\0", "\udc80", '"']), max_size=6))
)
def test_any_words_make_a_dag_or_a_message(lines):
    text = "JOB a a.sub\n" + "\n".join(map(" ".join, lines))
    try:
        assert "a" in dag_of(text).nodes
    except BadDag as error:
        assert "x.dag" in str(error) and str(error).isprintable()


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=8))
def test_a_cycle_is_refused_and_nothing_else(edges):
    text = "".join(
        [*(f"JOB {n} s\n" for n in range(6)), *(f"PARENT {a} CHILD {b}\n" for a, b in sorted(edges))]
    )
    paths = set(edges)
    for _ in range(6):
        paths |= {(a, d) for a, b in paths for c, d in edges if b == c}
    if all(a != b for a, b in paths):
        assert {(int(p.name), int(n.name)) for n in dag_of(text).nodes.values() for p in n.parents()} == edges
        return
    with pytest.raises(BadDag) as refusal:
        dag_of(text)
    cycle = [int(name) for name in str(refusal.value).partition("cycle: ")[2].split(" -> ")]
    assert cycle[0] == cycle[-1] and set(pairwise(cycle)) <= edges


def test_node_gets_its_variables_and_the_dags_attributes():
    dag = dag_of(
        "SUBMIT-DESCRIPTION s {\nexecutable = x\nearly = file\nlate = file\nbatch_name = own\n"
        "arguments = $(early) $(JOB) $(RETRY) $(DAG_PARENT_NAMES) $(late)\n}\n"
        "JOB a s\nJOB b s\nPARENT a CHILD b\n"
        'VARS b early="dag" +Sum="1+2"\nVARS b APPEND late="dag\\\\" +Last="1"\nPRIORITY b 5'
    )
    node, job = dag.nodes["b"], DagJob(3, 0, "alice", "x.dag+3", "3.0", "X86_64")

    ads = as_node(ads_of(description_of(Run(dag, Rules()), node, 3)), node, job, "/nodes.log", 10)
    names = "Args DAGManJobId DAGNodeName JobBatchName JobPrio Last".split()
    assert [value(ads, name) for name in names] == ["file b 0 a dag\\", 3, "b", "x.dag+3", 15, 1]
    assert parse(ads.text("Sum", 0)).evaluate(now=0) == 3


@pytest.mark.parametrize("path", ["x.dag", 'my é/it\'s "$(Cluster)" #1.dag'])
def test_options_reach_the_manager_through_the_submit_file(path):
    options = parse_options(
        SUBMIT_DAG, ["-MaxJobs", "5", "-f", "-priority", "-3", "-batch-name", "$(b)", path]
    )

    ads = ads_of(Description("sub", submit_file(options, "/bin/condor_dagman", "/my home")))
    heard = parse_options(DAGMAN, split_arguments(value(ads, "Arguments"), new=True))
    assert (heard.path, heard.rules.max_jobs, heard.number("priority"), heard.number("job")) == (
        path,
        5,
        -3,
        7,
    )
    assert (value(ads, "UserLog"), value(ads, "JobBatchName")) == (f"/work/{path}.dagman.log", "$(b)")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-UseDagDir x.dag", "-usedagdir is not supported"),
        ("-maxjobs many x.dag", "'many' is not a valid value for -maxjobs"),
        ("a.dag b.dag", "one DAG file at a time"),
        ("-force", "no DAG file given"),
    ],
)
def test_bad_command_line(line, message):
    with pytest.raises(CommandError, match=message):
        parse_options(SUBMIT_DAG, line.split())
