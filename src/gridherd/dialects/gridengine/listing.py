"""`qstat`'s list of jobs, as text and as XML."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.columns import Columns
from gridherd.dialects.gridengine.details import linked, requested_predecessors
from gridherd.dialects.gridengine.parallel import format_slots
from gridherd.dialects.gridengine.queue_states import QueueNow
from gridherd.dialects.gridengine.queues import QUEUE_HEADER, Offer, queue_elements, queue_line
from gridherd.dialects.gridengine.rows import FINISHED, Row
from gridherd.dialects.gridengine.text import (
    SCHEMAS,
    XML_HEAD,
    Element,
    one_line,
    xml_attribute,
    xml_lines,
    xml_text,
)

_PENDING_TITLE = " - PENDING JOBS" * 5
_FINISHED_TITLE = f" --  {'  -  '.join(['FINISHED JOBS'] * 4)}  --  "
XML_START = f'{XML_HEAD}<job_info  xmlns:xsd="{SCHEMAS}/qstat/qstat.xsd">\n'

# A queue instance, what it offers, and the rows of the jobs in it.
Section = tuple[QueueNow, list[Offer], list[Row]]


@dataclass(frozen=True, slots=True)
class Listing:
    columns: Columns
    # `-r`: each job's requests, and without `-ncb` its binding to cores.
    requests: bool = False
    binding: bool = True
    # `-explain E`: why each queue is in the error state.
    errors: bool = False

    def text(self, running: Iterable[Row], waiting: Iterable[Row]) -> Iterator[str]:
        for count, row in enumerate(chain(running, waiting)):
            if not count:
                yield self.columns.header()
            yield self._text_row(row, _instance(row)[:30].ljust(31))

    def text_by_queue(self, sections: Iterable[Section], waiting: Iterable[Row]) -> Iterator[str]:
        dashes, hashes = ("-" * 189, "#" * 186) if self.columns.extended else ("-" * 81, "#" * 76)
        for count, (queue, offers, rows) in enumerate(sections):
            yield f"{QUEUE_HEADER}\n" * (not count) + f"{dashes}\n{queue_line(queue)}"
            if message := self._message(queue):
                yield f"\t{one_line(message)}\n"
            yield from (f"\t{offer}\n" for offer in offers)
            yield from (self._text_row(row, "") for row in rows)
        last_title = ""
        for row in waiting:
            if (title := _FINISHED_TITLE if row.state == FINISHED else _PENDING_TITLE) != last_title:
                yield f"\n{hashes}\n{title}\n{hashes}\n"
                last_title = title
            yield self._text_row(row, "")

    def xml(self, running: Iterable[Row], waiting: Iterable[Row]) -> Iterator[str]:
        return _document(
            (self._xml_row(row, _instance(row), 2) for row in running),
            (self._xml_row(row, "", 2) for row in waiting),
        )

    def xml_by_queue(self, sections: Iterable[Section], waiting: Iterable[Row]) -> Iterator[str]:
        return _document(self._xml_queues(sections), (self._xml_row(row, None, 2) for row in waiting))

    def _message(self, queue: QueueNow) -> str | None:
        return queue.outage or (queue.error if self.errors else None)

    def _xml_queues(self, sections: Iterable[Section]) -> Iterator[str]:
        for queue, offers, rows in sections:
            yield "    <Queue-List>\n"
            yield from xml_lines(queue_elements(queue, offers, self._message(queue)), 3)
            yield from (self._xml_row(row, None, 3) for row in rows)
            yield "    </Queue-List>\n"

    def _text_row(self, row: Row, queue: str) -> str:
        line = self.columns.line(row, queue)
        if self.requests and not row.continued:
            fields = [*_requests(row), *[("Binding", "NONE")] * self.binding]
            line += "".join(f"       {label + ':':17} {one_line(text)}\n" for label, text in fields)
        return line

    def _xml_row(self, row: Row, queue: str | None, depth: int) -> str:
        """The usual elements are spelt out, as `xml_lines` is too slow for a long listing."""
        job, columns, outer = row.job.submission, self.columns, "  " * depth
        pad = outer + "  "
        phase = "running" if row.attempt else "zombie" if row.state == FINISHED else "pending"
        priorities = project = tickets = moment = requests = ""
        if columns.is_wide:
            parts = (
                columns.priority_elements(row),
                columns.project_elements(row),
                columns.ticket_elements(row),
            )
            priorities, project, tickets = ("".join(xml_lines(part, depth + 1)) for part in parts)
        if columns.has_time:
            tag = "JAT_start_time" if row.attempt else "JB_submission_time"
            moment = f"{pad}<{tag}>{columns.clock.iso(row.time)}</{tag}>\n"
        if self.requests:
            elements = [*_request_elements(row), *[("binding", "NONE")] * self.binding]
            requests = "".join(xml_lines(elements, depth + 1))
        place = "" if queue is None else f"{pad}<queue_name>{xml_text(queue)}</queue_name>\n"
        role = row.role and f"{pad}<master>{row.role}</master>\n"
        tasks = row.tasks and f"{pad}<tasks>{row.tasks}</tasks>\n"
        return (
            f'{outer}<job_list state="{phase}">\n'
            f"{pad}<JB_job_number>{job.id}</JB_job_number>\n"
            f"{pad}<JAT_prio>{row.priority:.5f}</JAT_prio>\n{priorities}"
            f"{pad}<JB_name>{xml_text(job.spec.name)}</JB_name>\n"
            f"{pad}<JB_owner>{xml_text(job.owner.user)}</JB_owner>\n{project}"
            f"{pad}<state>{row.state}</state>\n{moment}{tickets}{place}{role}"
            f"{pad}<slots>{1 if row.role else row.slots}</slots>\n{tasks}{requests}"
            f"{outer}</job_list>\n"
        )


def _document(running: Iterable[str], waiting: Iterable[str]) -> Iterator[str]:
    return chain(
        [XML_START, "  <queue_info>\n"],
        running,
        ["  </queue_info>\n  <job_info>\n"],
        waiting,
        ["  </job_info>\n</job_info>\n"],
    )


def _instance(row: Row) -> str:
    if row.attempt and row.attempt.grant.routing:
        return f"{row.attempt.host}@{row.machine or row.attempt.machine_name}"
    return row.share.instance if row.share else ""


def _requests(row: Row) -> Iterator[tuple[str, str]]:
    job, request, grant = row.job, row.job.spec.request, row.attempt and row.attempt.grant
    fields = {
        "Full jobname": job.spec.name,
        "Master Queue": grant and grant.shares[0].instance,
        "Requested PE": request.pe and f"{request.pe} {format_slots(request.slots)}",
        "Requested rule": request.rule,
        "Granted PE": grant and grant.parallel and f"{grant.parallel.name} {grant.slots}",
        "Hard Resources": ", ".join(f"{name}={value} (0.000000)" for name, value in request.resources),
        "Soft Resources": ", ".join(map("=".join, request.soft_resources)),
        "Hard requested queues": ", ".join(request.queues),
        "Soft requested queues": ", ".join(request.soft_queues),
        "Master task hard requested queues": ", ".join(request.master_queues),
        "Predecessor Jobs (request)": ", ".join(requested_predecessors(job.spec)),
        "Predecessor Jobs": ", ".join(map(str, _predecessors(row))),
    }
    return ((label, str(text)) for label, text in fields.items() if text or label.endswith("Resources"))


def _request_elements(row: Row) -> Iterator[Element]:
    request, grant = row.job.spec.request, row.attempt and row.attempt.grant
    yield "full_job_name", row.job.spec.name
    if request.pe:
        yield f'requested_pe name="{xml_attribute(request.pe)}"', format_slots(request.slots)
    if grant and grant.parallel:
        yield f'granted_pe name="{grant.parallel.name}"', grant.slots
    for name, value in request.resources:
        yield f'hard_request name="{name}" resource_contribution="0.000000"', value
    yield from ((f'soft_request name="{name}"', value) for name, value in request.soft_resources)
    yield from (("hard_req_queue", queue) for queue in request.queues)
    yield from (("soft_req_queue", queue) for queue in request.soft_queues)
    yield from (("master_hard_req_queue", queue) for queue in request.master_queues)
    yield from (("predecessor_jobs_req", name) for name in requested_predecessors(row.job.spec))
    yield from (("predecessor_jobs", id) for id in _predecessors(row))


def _predecessors(row: Row) -> list[int]:
    return linked(row.job.awaited) if isinstance(row.job, LiveJob) else []
