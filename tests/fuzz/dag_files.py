"""A DAG file is run with made-up results. What follows a form feed is each file that it includes."""

from gridherd.dialects.htcondor.dag.graph import BadDag
from gridherd.dialects.htcondor.dag.nodes import description_of, script_of
from gridherd.dialects.htcondor.dag.parser import parse_dag
from gridherd.dialects.htcondor.dag.run import Began, Ended, Queued, Rules, Run, Step

SEEDS = [
    'JOB a a.sub DIR "my dir" NOOP\nJOB b b.sub DONE\nJOB c {\nexecutable = x\n} DIR d\nPARENT a b CHILD c',
    'JOB a a\nFINAL z z\nVARS ALL_NODES APPEND x="1" \\\n +y="\\""\nRETRY a 2 UNLESS-EXIT -9\nPRIORITY a 4',
    "NODE a a\nSCRIPT PRE a pre $JOB\nSCRIPT POST a post $RETURN\nPRE_SKIP a 7\nABORT-DAG-ON a 3 RETURN 0",
    "SUBMIT-DESCRIPTION s @=e\nx = 1\n@e\nINCLUDE more\nCATEGORY a c\nMAXJOBS c 1"
    "\fSUBDAG EXTERNAL a s\nDONE a",
]
WORDS = [
    "\nJOB b b",
    "\nPARENT a CHILD b",
    "ALL_NODES",
    "PREPEND",
    "\\\n",
    "\r\n",
    "\ufeff",
    "999999999",
    "é",
]
# A node may be tried again a billion times.
MOST_STEPS = 50


def accepts(text):
    main, _, included = text.partition("\f")
    try:
        dag = parse_dag(["x.dag"], lambda path: main if path == "x.dag" else included)
    except BadDag:
        return False
    run = Run(dag, Rules())
    for number in range(MOST_STEPS):
        if (node := run.next_node()) is None:
            assert run.exit_code is not None
            break
        if run.progress[node].step is Step.JOB:
            description_of(run, node, 1)
            run.apply(Began(node.name))
            run.apply(Queued(node.name, number, 1))
        else:
            script_of(run, node, 1)
            run.apply(Began(node.name))
        run.apply(Ended(node.name, (0, 3, 0, 7)[(number + len(text)) % 4]))
    return True
