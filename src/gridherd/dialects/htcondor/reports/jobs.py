"""The tables with a row for each proc."""

from collections.abc import Callable, Mapping
from posixpath import basename

from gridherd.dialects.gridengine.text import Clock, one_line
from gridherd.dialects.htcondor.reports.cells import date_writer, duration, number_of, plain, value_of
from gridherd.dialects.htcondor.reports.output import JOB_ID, aligned_job_id, job_id
from gridherd.dialects.htcondor.reports.printers import Column
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import Status, Universe

JobCell = Callable[[JobAd], str]
Columns = list[tuple[Column, JobCell]]

_LETTERS = dict(zip(Status, "IRXCHS", strict=True))
_UNIVERSES: dict[float, str] = {universe: universe.name.title() for universe in Universe}
_TOTALLED = (Status.COMPLETED, Status.REMOVED, Status.IDLE, Status.RUNNING, Status.HELD, Status.SUSPENDED)


def totals_line(of: str, counts: Mapping[Status, int]) -> str:
    parts = (f"{counts.get(status, 0)} {status.name.lower()}" for status in _TOTALLED)
    return f"Total for {of}: {sum(counts.values())} jobs; {', '.join(parts)}"


class JobColumns:
    def __init__(self, clock: Clock, now: float, time_shown: str = "", *, by_node: bool = False) -> None:
        """`time_shown` is "cputime", "currentrun" or nothing."""
        self._now = now
        self._date = date_writer(clock)
        self._time_shown = time_shown
        owner = (Column("OWNER/NODENAME", -17), self._node) if by_node else (Column("OWNER", -14), _owner)
        self._who: Columns = [(JOB_ID, aligned_job_id), owner]
        self._when: Columns = [
            (Column("SUBMITTED", 11), self._date_of("qdate")),
            (Column("CPU_TIME" if time_shown == "cputime" else "RUN_TIME", 12), self._run_time),
        ]

    def queued(self) -> Columns:
        return [
            *self._who,
            *self._when,
            (Column("ST"), _letter),
            (Column("PRI"), self._whole("jobprio")),
            (Column("SIZE", 4), self._size),
            (Column("CMD"), lambda ad: self._command(ad, basename)),
        ]

    def running(self) -> Columns:
        return [*self._who, *self._when, (Column("HOST(S)"), self._text("remotehost"))]

    def idle(self) -> Columns:
        return [
            *self._who,
            (Column("UNIVERSE", -9), lambda ad: _UNIVERSES.get(number_of(ad, "jobuniverse", self._now), "?")),
            (Column("CPUS", 4), self._whole("requestcpus")),
            (Column("MEMORY", 6), self._whole("requestmemory")),
            (Column("STARTS", 6), self._whole("numjobstarts")),
            (Column("LAST_HOST"), self._text("lastremotehost")),
        ]

    def held(self) -> Columns:
        return [
            *self._who,
            (Column("HELD_SINCE", -11), self._date_of("enteredcurrentstatus")),
            (Column("HOLD_REASON"), self._text("holdreason")),
        ]

    def ended(self) -> Columns:
        return [
            (Column(" ID", -7), job_id),
            (Column("OWNER", -14), _owner),
            (Column("SUBMITTED", -11), self._date_of("qdate")),
            (Column("RUN_TIME", -12), lambda ad: self._run_time(ad) if ad.proc.runs.wall_s >= 1 else ""),
            (Column("ST"), _letter),
            (Column("COMPLETED", -11), self._date_of("completiondate")),
            (Column("CMD"), lambda ad: self._command(ad, str)),
        ]

    def _text(self, name: str) -> JobCell:
        return lambda ad: one_line(plain(value_of(ad, name, self._now)))

    def _whole(self, name: str) -> JobCell:
        return lambda ad: str(int(number_of(ad, name, self._now)))

    def _date_of(self, name: str) -> JobCell:
        return lambda ad: self._date(instant) if (instant := number_of(ad, name, self._now)) else ""

    def _node(self, ad: JobAd) -> str:
        node = ad.string("DAGNodeName", self._now)
        return f" |-{one_line(node)}" if node else _owner(ad)

    def _run_time(self, ad: JobAd) -> str:
        runs = ad.proc.runs
        if self._time_shown == "cputime":
            return duration(runs.last_user_s)
        current = self._now - ad.run.started_at if ad.run else 0
        return duration(current if self._time_shown == "currentrun" else current + runs.wall_s)

    def _size(self, ad: JobAd) -> str:
        return (
            f"{number_of(ad, 'memoryusage', self._now) or number_of(ad, 'imagesize', self._now) / 1024:.1f}"
        )

    def _command(self, ad: JobAd, shorten: Callable[[str], str]) -> str:
        now = self._now
        if isinstance(description := value_of(ad, "jobdescription", now), str) and description:
            return one_line(f"({description})")
        command, arguments = (
            value_of(ad, "cmd", now),
            value_of(ad, "arguments", now) or value_of(ad, "args", now),
        )
        return one_line(
            f"{shorten(plain(command))} {plain(arguments)}" if arguments else shorten(plain(command))
        )


def _owner(ad: JobAd) -> str:
    return ad.job.submission.owner.user


def _letter(ad: JobAd) -> str:
    return _LETTERS[ad.status]
