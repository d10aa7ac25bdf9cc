"""`qstat`'s list of jobs, as text and as XML."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.details import linked, requested_predecessors
from gridherd.dialects.gridengine.queue_states import QueueNow
from gridherd.dialects.gridengine.queues import QUEUE_HEADER, Offer, queue_elements, queue_line
from gridherd.dialects.gridengine.rows import Row
from gridherd.dialects.gridengine.text import SCHEMAS, XML_HEAD, Clock, Element, one_line, xml_lines, xml_text
from gridherd.model.layouts import say_ranges

_COLUMNS = "job-ID  prior   name       user         state submit/start at     queue                          "
_PENDING = f"\n{'#' * 76}\n{' - PENDING JOBS' * 5}\n{'#' * 76}\n"
XML_START = f'{XML_HEAD}<job_info  xmlns:xsd="{SCHEMAS}/qstat/qstat.xsd">\n'

# A queue instance, what it offers, and the rows of the jobs in it.
Section = tuple[QueueNow, list[Offer], list[Row]]


@dataclass(frozen=True, slots=True)
class Listing:
    clock: Clock
    # `-g t`: a row for each slot of a parallel job. `-r`: each job's requests.
    roles: bool
    requests: bool

    def text(self, running: Iterable[Row], waiting: Iterable[Row]) -> Iterator[str]:
        header = f"{_COLUMNS}{'master' if self.roles else 'slots'} ja-task-ID "
        for count, row in enumerate(chain(running, waiting)):
            if not count:
                yield f"{header}\n{'-' * (len(header) - 1)}\n"
            yield self._text_row(row, f"{_instance(row):30.30} ")

    def text_by_queue(self, sections: Iterable[Section], waiting: Iterable[Row]) -> Iterator[str]:
        for count, (queue, offers, rows) in enumerate(sections):
            yield f"{QUEUE_HEADER}\n" * (not count) + f"{'-' * len(QUEUE_HEADER)}\n{queue_line(queue)}"
            yield from (f"\t{offer.source}:{offer.name}={offer.value}\n" for offer in offers)
            yield from (self._text_row(row, "") for row in rows)
        for count, row in enumerate(waiting):
            yield _PENDING * (not count) + self._text_row(row, "")

    def xml(self, running: Iterable[Row], waiting: Iterable[Row]) -> Iterator[str]:
        return self._xml((self._element(row, _instance(row)) for row in running), waiting, "")

    def xml_by_queue(self, sections: Iterable[Section], waiting: Iterable[Row]) -> Iterator[str]:
        queues: Iterator[Element] = (
            ("Queue-List", queue_elements(queue, offers) + [self._element(row, None) for row in rows])
            for queue, offers, rows in sections
        )
        return self._xml(queues, waiting, None)

    def _xml(self, running: Iterable[Element], waiting: Iterable[Row], queue: str | None) -> Iterator[str]:
        yield XML_START
        for section, elements in (
            ("queue_info", running),
            ("job_info", (self._element(r, queue) for r in waiting)),
        ):
            yield f"  <{section}>\n"
            yield from ("".join(xml_lines([element], 2)) for element in elements)
            yield f"  </{section}>\n"
        yield "</job_info>\n"

    def _text_row(self, row: Row, queue: str) -> str:
        job = row.job.submission
        start = (
            f"{job.id:7} {row.priority:7.5f} {job.spec.name:10.10} {job.owner.user:12.12} {row.state:5.5} "
            f"{self.clock.short(row.time)} "
        )
        size = f"{row.role:6}" if self.roles else f"{row.slots:5}"
        line = f"{' ' * len(start) if row.continued else start}{queue}{size} {row.tasks or ' ' * 7}\n"
        if self.requests and not row.continued:
            line += "".join(f"       {label + ':':17} {one_line(text)}\n" for label, text in _requests(row))
        return line

    def _element(self, row: Row, queue: str | None) -> Element:
        phase = "running" if row.attempt else "zombie" if row.state == "z" else "pending"
        return f'job_list state="{phase}"', [
            ("JB_job_number", row.job.id),
            ("JAT_prio", f"{row.priority:.5f}"),
            ("JB_name", row.job.spec.name),
            ("JB_owner", row.job.owner.user),
            ("state", row.state),
            ("JAT_start_time" if row.attempt else "JB_submission_time", self.clock.iso(row.time)),
            ("queue_name", queue),
            ("master", row.role or None),
            ("slots", 1 if row.role else row.slots),
            ("tasks", row.tasks or None),
            *(_request_elements(row) if self.requests else ()),
        ]


def _instance(row: Row) -> str:
    return row.share.instance if row.share else ""


def _requests(row: Row) -> Iterator[tuple[str, str]]:
    job, request, grant = row.job, row.job.spec.request, row.attempt and row.attempt.grant
    fields = {
        "Full jobname": job.spec.name,
        "Master Queue": grant and grant.shares[0].instance,
        "Requested PE": request.pe and f"{request.pe} {say_ranges(request.slots)}",
        "Requested rule": request.rule,
        "Granted PE": grant and grant.parallel and f"{grant.parallel.name} {grant.slots}",
        "Hard Resources": ", ".join(f"{name}={value} (0.000000)" for name, value in request.resources),
        "Soft Resources": ", ".join(map("=".join, request.soft_resources)),
        "Hard requested queues": ", ".join(request.queues),
        "Soft requested queues": ", ".join(request.soft_queues),
        "Master task hard requested queues": ", ".join(request.master_queues),
        "Predecessor Jobs (request)": ", ".join(requested_predecessors(job.spec)),
        "Predecessor Jobs": ", ".join(map(str, _predecessors(row))),
        "Binding": "NONE",
    }
    return ((label, str(text)) for label, text in fields.items() if text or label.endswith("Resources"))


def _request_elements(row: Row) -> Iterator[Element]:
    request, grant = row.job.spec.request, row.attempt and row.attempt.grant
    yield "full_job_name", row.job.spec.name
    if request.pe:
        yield f'requested_pe name="{_attribute(request.pe)}"', say_ranges(request.slots)
    if grant and grant.parallel:
        yield f'granted_pe name="{grant.parallel.name}"', grant.slots
    for name, value in request.resources:
        yield f'hard_request name="{name}" resource_contribution="0.000000"', value
    yield from ((f'soft_request name="{name}"', value) for name, value in request.soft_resources)
    yield from (("hard_req_queue", queue) for queue in request.queues)
    yield from (("predecessor_jobs_req", name) for name in requested_predecessors(row.job.spec))
    yield from (("predecessor_jobs", id) for id in _predecessors(row))
    yield "binding", "NONE"


def _predecessors(row: Row) -> list[int]:
    return linked(row.job.awaited) if isinstance(row.job, LiveJob) else []


def _attribute(text: str) -> str:
    return xml_text(text).replace('"', "&quot;")
