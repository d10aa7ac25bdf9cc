"""`qstat`'s list of jobs, as text and as XML."""

from collections.abc import Iterable, Iterator
from itertools import chain

from gridherd.dialects.gridengine.rows import Row
from gridherd.dialects.gridengine.text import SCHEMAS, XML_HEAD, Clock, Element, xml_lines

HEADER = (
    "job-ID  prior   name       user         state submit/start at     queue                          "
    "slots ja-task-ID "
)


def text_listing(running: Iterable[Row], waiting: Iterable[Row], clock: Clock) -> Iterator[str]:
    for count, row in enumerate(chain(running, waiting)):
        if not count:
            yield f"{HEADER}\n{'-' * (len(HEADER) - 1)}\n"
        job = row.job.submission
        yield (
            f"{job.id:7} {row.priority:7.5f} {job.spec.name:10.10} {job.owner.user:12.12} {row.state:5.5} "
            f"{clock.short(row.time)} {_instance(row):30.30} {row.slots:5} {row.tasks or ' ' * 7}\n"
        )


def xml_listing(running: Iterable[Row], waiting: Iterable[Row], clock: Clock) -> Iterator[str]:
    yield f'{XML_HEAD}<job_info  xmlns:xsd="{SCHEMAS}/qstat/qstat.xsd">\n'
    for section, rows in ("queue_info", running), ("job_info", waiting):
        yield f"  <{section}>\n"
        for row in rows:
            yield "".join(xml_lines([_element(row, clock)], 2))
        yield f"  </{section}>\n"
    yield "</job_info>\n"


def _element(row: Row, clock: Clock) -> Element:
    phase = "running" if row.attempt else "zombie" if row.state == "z" else "pending"
    return f'job_list state="{phase}"', [
        ("JB_job_number", row.job.id),
        ("JAT_prio", f"{row.priority:.5f}"),
        ("JB_name", row.job.spec.name),
        ("JB_owner", row.job.owner.user),
        ("state", row.state),
        ("JAT_start_time" if row.attempt else "JB_submission_time", clock.iso(row.time)),
        ("queue_name", _instance(row)),
        ("slots", row.slots),
        ("tasks", row.tasks or None),
    ]


def _instance(row: Row) -> str:
    return row.attempt.grant.shares[0].instance if row.attempt else ""
