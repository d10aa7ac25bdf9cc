"""What is run for a node: its scripts' command lines, and the ads of its job."""

from itertools import islice
from posixpath import join

from gridherd.classad import quote
from gridherd.dialects.htcondor.dag.graph import Node
from gridherd.dialects.htcondor.dag.run import Run, Step
from gridherd.dialects.htcondor.submit import Description
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.dags import DagJob

# Past this, the list of a node's parents is left empty, as it would be in each of their ads.
MOST_PARENTS_NAMED = 100


def script_of(run: Run, node: Node, dag_id: int) -> list[str]:
    """A macro must be a whole word."""
    progress = run.progress[node]
    macros: dict[str, object] = {
        "$JOB": node.name,
        "$NODE": node.name,
        "$RETRY": progress.retry,
        "$MAX_RETRIES": node.retries,
        "$DAGID": dag_id,
        "$DAG_STATUS": int(run.status),
        "$NODE_COUNT": len(run.progress),
        "$QUEUED_COUNT": run.active_counts[Step.JOB],
        "$DONE_COUNT": run.counts[Step.DONE],
        "$FAILED_COUNT": run.counts[Step.FAILED],
        "$FUTILE_COUNT": run.counts[Step.FUTILE],
    }
    if progress.step is Step.POST:
        cluster, procs = (progress.job.cluster, progress.job.procs) if progress.job else (-1, 0)
        macros |= {"$RETURN": progress.job_value, "$PRE_SCRIPT_RETURN": progress.pre_value}
        macros |= {"$JOBID": f"{cluster}.{procs - 1}", "$CLUSTERID": cluster, "$JOB_COUNT": procs}
    program, *words = node.post if progress.step is Step.POST else node.pre
    # The program is never looked for on PATH.
    return [join(".", program), *(str(macros.get(word.upper(), word)) for word in words)]


def description_of(run: Run, node: Node, dag_id: int) -> Description:
    offered = {
        "JOB": node.name,
        "DAG_NODE_NAME": node.name,
        "RETRY": str(run.progress[node].retry),
        "DAG_STATUS": str(int(run.status)),
        "FAILED_COUNT": str(run.counts[Step.FAILED]),
        "DAG_PARENT_NAMES": _parent_names(node),
        "DAGManJobId": str(dag_id),
    }
    # The empty macro keeps a final backslash from joining two lines.
    appended = [f"{name} = {value}$(dag_end_of_value:)" for name, value in node.appended.items()]
    path = f"{node.source}.condor.sub" if node.is_subdag else node.source
    if node.description is not None:
        path = f"the description of node {node.name}"
    return Description(path, node.description, offered | node.variables, appended, warn_of_unused=False)


def as_node(ads: ProcAds, node: Node, dag: DagJob, log: str, priority: int) -> ProcAds:
    """The DAG's attributes take the place of the description's."""
    added = {
        "DAGManJobId": str(dag.id),
        "DAGNodeName": quote(node.name),
        "DAGParentNodeNames": quote(_parent_names(node)),
        "DAGManNodesLog": quote(log),
        "SubmitEventNotes": quote(f"DAG Node: {node.name}"),
        "JobBatchName": quote(dag.batch_name),
        "JobBatchId": quote(dag.batch_id),
    }
    if priority + node.priority:
        added["JobPrio"] = str(priority + node.priority)
    replaced = {name.lower() for name in added}
    common = {name: text for name, text in ads.common.items() if name.lower() not in replaced}
    varying = {name: column for name, column in ads.varying.items() if name.lower() not in replaced}
    return ProcAds(ads.count, common | added, varying)


def _parent_names(node: Node) -> str:
    names = [parent.name for parent in islice(node.parents(), MOST_PARENTS_NAMED + 1)]
    return "" if len(names) > MOST_PARENTS_NAMED else ",".join(dict.fromkeys(names))
