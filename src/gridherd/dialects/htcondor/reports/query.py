"""`condor_q`'s command line."""

from dataclasses import dataclass, field

from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.arguments import ELSEWHERE, Option, Selection, Syntax, Word
from gridherd.dialects.htcondor.reports import output

SYNTAX = Syntax(
    "condor_q [CLUSTER | CLUSTER.PROC | OWNER]... [options]",
    (
        Option("constraint", "only the jobs for which it is true", "EXPRESSION"),
        Option("allusers", "every user's jobs, as operators get by default", least=2),
        Option("global", "the same"),
        Option("submitter", "only this user's jobs", "USER"),
        Option("hold", "only held jobs, with the reasons", least=2),
        Option("held", "the same", least=4),
        Option("run", "only running jobs, with their hosts"),
        Option("idle", "only idle jobs, with their requests", least=2),
        Option("batch", "a row for each DAG, batch name or cluster, as is the default", least=2),
        Option("nobatch", "a row for each proc", least=3),
        Option("dag", "with -nobatch, a DAG's nodes under it", least=2),
        Option("cputime", "processor time in place of run time", least=2),
        Option("currentrun", "the run time of the present attempt alone", least=2),
        Option("totals", "only the totals", least=2),
        Option("analyze", "say why jobs wait", least=2),
        Option("better-analyze", "the same, with the hosts that meet each requirement", least=2),
        *output.OPTIONS,
        Option("stream-results", "print rows as they are found, as is the default", least=2),
        Option("version", "as condor_version", least=4),
    ),
    (
        *ELSEWHERE,
        *"schedd-constraint jobads userlog factory jobset autocluster unmatchable debug expert grid".split(),
        *"goodput io print-format machine mconstraint slotads userprios reverse-analyze verbose".split(),
    ),
)
_STATUS_TESTS = {
    "hold": "JobStatus == 5",
    "run": "JobStatus == 2 || JobStatus == 7",
    "idle": "JobStatus == 1",
}


@dataclass
class Query:
    selection: Selection = field(default_factory=Selection)
    flags: set[str] = field(default_factory=set)
    # One of "hold", "run" and "idle", or nothing.
    only: str = ""
    batch: bool | None = None
    time_shown: str = ""
    submitter: str | None = None

    @property
    def in_batches(self) -> bool:
        return not (self.only or self.time_shown) if self.batch is None else self.batch

    def take(self, word: Word) -> None:
        match word:
            case Word("", (operand,)):
                self.selection.add(operand)
            case Word("constraint", (text,)):
                self.selection.constraints.append(text)
            case Word("submitter", (user,)):
                self.submitter = user
                self.selection.owners.append(user.partition("@")[0])
            case Word("hold" | "held" | "run" | "idle"):
                self._keep_only(word.option.replace("held", "hold"))
            case Word("batch" | "nobatch"):
                self.batch = word.option == "batch"
            case Word("cputime" | "currentrun"):
                self.time_shown = word.option
            case _:
                self.flags.add(word.option)

    def _keep_only(self, kind: str) -> None:
        if self.only not in ("", kind):
            raise CommandError(f"Error: -{self.only} and -{kind} cannot be combined")
        self.only = kind
        self.selection.constraints.append(_STATUS_TESTS[kind])
