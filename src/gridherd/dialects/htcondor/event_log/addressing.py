"""Which logs an event goes to. What it says is worked out once, however many procs it is about."""

from collections.abc import Iterator
from itertools import islice
from posixpath import join

from gridherd.classad import Value, parse
from gridherd.dialects.htcondor.event_log.forms import as_text, as_xml
from gridherd.dialects.htcondor.event_log.wording import NOTES, tell
from gridherd.model.condor.events import Happening, JobEvent, Posting
from gridherd.model.condor.job_ad import JobAd

PROCS_A_POSTING = 1000


def postings_of(event: JobEvent, positions: Iterator[int]) -> Iterator[Posting]:
    job, tasks = event.job, event.job.tasks.each(event.tasks)
    while procs := [task - 1 for task in islice(tasks, PROCS_A_POSTING)]:
        for (xml, *_), logs in _logs_by_form(event, procs).items():
            form, first = as_xml if xml else as_text, next(iter(logs.values()))[0]
            entries = [form(told, job.id) for told in tell(event, first + 1)]
            yield Posting(
                next(positions), job.id, job.spec.origin.variables.get("TZ"), bool(xml), entries, logs
            )


def _logs_by_form(event: JobEvent, procs: list[int]) -> dict[tuple[object, ...], dict[str, list[int]]]:
    """By whether they are XML, and by the notes that the event repeats."""
    names = ("iwd", "userlog", "dagmannodeslog", "userlogusexml")
    notes = NOTES if event.happening is Happening.SUBMITTED else ()
    found: dict[tuple[object, ...], dict[str, list[int]]] = {}
    columns = (_values(event, name, procs) for name in (*names, *notes))
    for proc, directory, own, of_dag, xml, *noted in zip(procs, *columns, strict=True):
        # A DAG's log is always text, also if it is the job's own.
        for path, is_xml in {own: xml is True, of_dag: False}.items():
            if isinstance(path, str) and path not in ("", "/dev/null"):
                whole = path if path[0] == "/" else join("/", str(directory), path)
                found.setdefault((is_xml, *noted), {}).setdefault(whole, []).append(proc)
    return found


def _values(event: JobEvent, name: str, procs: list[int]) -> list[str | bool | None]:
    """As submitted, so that all of a proc's events go to one place."""
    assert event.job.spec.ads

    def value(text: str | None, proc: int) -> str | bool | None:
        found: Value | None = text and parse(text).constant
        if text and found is None:
            found = JobAd(event.job, proc + 1).value(name, event.job.submission.submitted_at)
        return found if isinstance(found, str | bool) else None

    held = event.job.spec.ads.by_name.get(name)
    if isinstance(held, tuple):
        return [value(held[proc], proc) for proc in procs]
    if held is None or parse(held).constant is not None:
        return [value(held, 0)] * len(procs)
    return [value(held, proc) for proc in procs]
