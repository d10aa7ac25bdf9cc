"""`condor_dagman`: the start of a run, its recovery, and its end."""

import os
import signal
import sys

from gridherd.cli.dagman import files
from gridherd.cli.dagman.journal import Journal, Start
from gridherd.cli.dagman.link import Report, call
from gridherd.cli.dagman.manager import Manager
from gridherd.dialects.gridengine.arguments import HelpWanted
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.dag import reports
from gridherd.dialects.htcondor.dag.graph import BadDag
from gridherd.dialects.htcondor.dag.options import DAGMAN, Options, parse_options
from gridherd.dialects.htcondor.dag.parser import parse_dag
from gridherd.dialects.htcondor.dag.run import Fact, Run
from gridherd.model.condor.dags import EXIT_CODE, DagJob, DagRequest
from gridherd.wire.exchange import ProtocolError

_FAILURES = (CommandError, BadDag, ProtocolError, OSError)


def main() -> None:
    signals, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for number in signal.SIGCHLD, signal.SIGUSR1:
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if "job" not in (options := parse_options(DAGMAN, sys.argv[1:])):
            raise DAGMAN.error("ERROR: -job is missing")
        report = Report(f"{options.path}.dagman.out")
        name = f"condor_scheduniv_exec.{options.number('job')}.0"
        report.say(f"** {name} (CONDOR_DAGMAN) STARTING UP")
        try:
            code = _manage(options, report, signals)
        except _FAILURES as error:
            report.say(f"ERROR: {error}")
            code = 1
        report.say(f"**** {name} (condor_DAGMAN) pid {os.getpid()} EXITING WITH STATUS {code}")
    except HelpWanted as usage:
        print(usage)
        code = 0
    except _FAILURES as error:
        sys.exit(str(error))
    sys.exit(code)


def _manage(options: Options, report: Report, signals: int) -> int:
    if (job := call(DagRequest(options.number("job")), report).job) is None:
        raise CommandError(f"job {options.number('job')} is not in the queue")
    try:
        journal = Journal(f"{options.path}.lock")
    except BlockingIOError:
        raise CommandError(f"{options.path} is running already; {options.path}.lock is locked") from None
    if job.exit_code is not None:
        journal.remove()
        return job.exit_code
    run = _recover(journal, job, options, report) or _begin(journal, job, options, report)
    manager = Manager(run, job, options, journal, report)
    try:
        code = manager.work(signals)
    except _FAILURES as error:
        removals = [(cluster, f"DAG Error: {error}") for cluster in manager.jobs.clusters]
        call(DagRequest(job.id, removals=removals), report)
        report.say(f"ERROR: {error}")
        code = 1
    journal.sync()
    for node in reports.failed_nodes(run):
        report.say(f"ERROR: node {node.name} {reports.say_value(run.progress[node].value)}.")
    if code or run.needs_rescue:
        report.say(f"Wrote the rescue DAG {files.write_rescue(run, options.path)}")
    report.say(*reports.summary(run, manager.jobs), *(() if run.status or code else ("All jobs Completed!",)))
    call(DagRequest(job.id, attributes=reports.attributes(run, manager.jobs) | {EXIT_CODE: code}), report)
    journal.remove()
    return code


def _recover(journal: Journal, job: DagJob, options: Options, report: Report) -> Run | None:
    """What another job has left unfinished becomes a rescue file."""
    if (found := journal.read()) is None:
        return None
    start, facts = found
    if start.job.submitted_at == job.submitted_at:
        report.say(f"Running in RECOVERY mode, from {options.path}.lock")
        return _replayed(start, facts, options)
    other = call(DagRequest(start.job.id), report).job
    if other and other.submitted_at == start.job.submitted_at:
        raise CommandError(f"job {other.id} runs this DAG, and is still in the queue")
    if "dorescuefrom" not in options:
        rescue = files.write_rescue(_replayed(start, facts, options), options.path)
        report.say(f"Job {start.job.id} did not finish this DAG. Wrote the rescue DAG {rescue}")
    return None


def _replayed(start: Start, facts: list[Fact], options: Options) -> Run:
    run = Run(parse_dag(start.paths, start.texts.__getitem__), options.rules)
    try:
        for fact in facts:
            run.apply(fact)
    except KeyError:
        raise CommandError(f"{options.path}.lock does not fit this run; -force starts afresh") from None
    return run


def _begin(journal: Journal, job: DagJob, options: Options, report: Report) -> Run:
    paths, texts = files.sources(options.path, files.chosen_rescue(options)), dict[str, str]()
    report.say(*(f"Parsing {path} ..." for path in paths))
    try:
        dag = parse_dag(paths, lambda path: texts.setdefault(path, files.read_text(path)))
    except BadDag:
        journal.remove()
        raise
    # An old log could tell of clusters with the same numbers.
    with open(f"{options.path}.nodes.log", "wb") as log:
        os.fsync(log.fileno())
    journal.begin(job, paths, texts)
    report.say(f"Dag contains {len(dag.nodes)} total jobs")
    return Run(dag, options.rules)
