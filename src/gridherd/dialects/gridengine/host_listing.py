"""`qhost`'s list of hosts, as text and as XML."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gridherd.core.state import Host
from gridherd.dialects.gridengine.columns import Columns
from gridherd.dialects.gridengine.queue_states import QueueNow
from gridherd.dialects.gridengine.queues import Offer, say_memory
from gridherd.dialects.gridengine.rows import Row
from gridherd.dialects.gridengine.text import SCHEMAS, XML_HEAD, Clock, xml_attribute, xml_text

# By their names in XML: each column's title and format.
_COLUMNS = {
    "arch_string": ("ARCH", "12"),
    "num_proc": ("NCPU", ">4"),
    "m_socket": ("NSOC", ">4"),
    "m_core": ("NCOR", ">4"),
    "m_thread": ("NTHR", ">4"),
    "load_avg": ("LOAD", ">5"),
    "mem_total": ("MEMTOT", ">7"),
    "mem_used": ("MEMUSE", ">7"),
    "swap_total": ("SWAPTO", ">7"),
    "swap_used": ("SWAPUS", ">7"),
}
_TOPOLOGY = ("m_socket", "m_core", "m_thread")
_JOB_HEADER = (
    "job-ID  prior   name       user         state submit/start at     queue      master ja-task-ID "
)


class HostSection(NamedTuple):
    name: str
    # None for `global`, and for a host whose execd has never called.
    host: Host | None
    offers: list[Offer]
    queues: list[tuple[QueueNow, list[Row]]]


@dataclass(frozen=True, slots=True)
class HostListing:
    clock: Clock
    # `-q`; the lack of `-ncb`; whether `-F` named its resources.
    queues: bool = False
    topology: bool = True
    named_resources: bool = False

    def text(self, sections: Iterable[HostSection]) -> Iterator[str]:
        header = self._line("HOSTNAME", {name: title for name, (title, _) in _COLUMNS.items()})
        yield f"{header}\n{'-' * len(header)}\n"
        columns = Columns(self.clock, roles=True)
        job_header = "" if self.queues else f"   {_JOB_HEADER}\n   {'-' * (len(_JOB_HEADER) - 1)}\n"
        for name, host, offers, queues in sections:
            yield f"{self._line(name, _values(host))}\n"
            for count, offer in enumerate(offers):
                yield f"{'    Host Resource(s):   ' * (self.named_resources and not count)}   {offer}\n"
            for queue, rows in queues:
                if self.queues:
                    yield f"   {queue.instance.queue:20} {queue.qtype:5} {queue.slots:13} {queue.states}\n"
                place = "" if self.queues else f"{queue.instance.name:10.10} "
                for row in rows:
                    yield f"{job_header}   {columns.line(row, place)}"
                    job_header = ""

    def xml(self, sections: Iterable[HostSection]) -> Iterator[str]:
        yield f'{XML_HEAD}<qhost xmlns:xsd="{SCHEMAS}/qhost/qhost.xsd">\n'
        for name, host, offers, queues in sections:
            yield f" <host name='{xml_attribute(name)}'>\n"
            values = _values(host)
            yield from (_value("hostvalue", values[column], name=column) for column in self._columns())
            for offer in offers:
                yield _value("resourcevalue", offer.value, name=offer.name, dominance=offer.source)
            for queue, rows in queues:
                if self.queues:
                    yield _queue_xml(queue)
                yield from (self._job_xml(row, queue.instance.name) for row in rows)
            yield " </host>\n"
        yield "</qhost>\n"

    def _columns(self) -> list[str]:
        return [name for name in _COLUMNS if self.topology or name not in _TOPOLOGY]

    def _line(self, host: str, values: dict[str, str]) -> str:
        return " ".join(
            [f"{host:23}", *(format(values[name], _COLUMNS[name][1]) for name in self._columns())]
        )

    def _job_xml(self, row: Row, instance: str) -> str:
        values = {
            "priority": f"'{row.priority:f}'",
            "qinstance_name": instance,
            "job_name": row.job.spec.name,
            "job_owner": row.job.owner.user,
            "job_state": row.state,
            "start_time": int(row.time),
            "queue_name": not self.queues and instance,
            "pe_master": row.role,
            "taskid": row.tasks,
        }
        lines = (
            _value("jobvalue", value, jobid=row.job.id, name=name) for name, value in values.items() if value
        )
        return f" <job name='{row.job.id}'>\n{''.join(lines)} </job>\n"


def _queue_xml(queue: QueueNow) -> str:
    values = {
        "qtype_string": queue.qtype,
        "slots_used": queue.used,
        "slots": queue.instance.slots,
        "slots_resv": queue.reserved,
        "state_string": queue.states,
    }
    lines = (
        _value("queuevalue", value, qname=queue.instance.queue, name=name) for name, value in values.items()
    )
    return f" <queue name='{xml_attribute(queue.instance.queue)}'>\n{''.join(lines)} </queue>\n"


def _value(tag: str, value: object, **attributes: object) -> str:
    said = " ".join(f"{name}='{xml_attribute(text)}'" for name, text in attributes.items())
    return f"   <{tag} {said}>{xml_text(value)}</{tag}>\n"


def _values(host: Host | None) -> dict[str, str]:
    if host is None:
        return dict.fromkeys(_COLUMNS, "-")
    facts, load = host.facts, host.load
    cells = (
        *(facts.arch, facts.slots, facts.sockets, facts.cores, facts.slots),
        f"{load.average:.2f}" if load else "-",
        say_memory(facts.memory),
        say_memory(load.memory_used) if load else "-",
        say_memory(facts.swap),
        say_memory(load.swap_used) if load else "-",
    )
    return dict(zip(_COLUMNS, map(str, cells), strict=True))
