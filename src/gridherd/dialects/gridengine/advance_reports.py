"""`qrstat`'s reports."""

from collections.abc import Callable, Iterable, Iterator

from gridherd.dialects.gridengine.parallel import format_slots
from gridherd.dialects.gridengine.text import SCHEMAS, XML_HEAD, Clock, one_line, xml_text
from gridherd.model.accounting import DEFAULT_ACCOUNT
from gridherd.model.quantities import say_clock
from gridherd.model.settings import AdvanceReservation

_HEADER = "ar-id   name       owner        state start at             end at               duration"


def summary(reservations: Iterable[AdvanceReservation], clock: Clock, now: float) -> Iterator[str]:
    for count, kept in enumerate(reservations):
        if not count:
            yield f"{_HEADER}\n{'-' * 90}\n"
        id, name, owner, state, start, end, duration = _summary_fields(kept, clock.short, now).values()
        yield f"{id:>7} {name:10.10} {owner:12.12} {state:5} {start}  {end}  {duration}\n"


def details(kept: AdvanceReservation, clock: Clock, now: float) -> str:
    fields = _detail_fields(kept, clock.short, now) | {
        "resource_list": ", ".join(map("=".join, kept.request.resources)),
        "granted_slots_list": ",".join(f"{share.instance}={share.slots}" for share in kept.shares),
        "granted_parallel_environment": f"{kept.pe} slots {format_slots(kept.request.slots)}"
        if kept.pe
        else "",
        "acl_list": ",".join(kept.allowed),
        "xacl_list": ",".join(kept.barred),
    }
    shown = (f"{name:30} {one_line(text)}\n" for name, text in fields.items() if text or name == "name")
    return f"{'-' * 80}\n{''.join(shown)}"


def as_xml(
    reservations: Iterable[AdvanceReservation], clock: Clock, now: float, *, in_full: bool
) -> Iterator[str]:
    yield f'{XML_HEAD}<qrstat xmlns:xsd="{SCHEMAS}/qrstat/qrstat.xsd">\n'
    for kept in reservations:
        fields = (_detail_fields if in_full else _summary_fields)(kept, clock.iso, now)
        lines = [_element(name, text) for name, text in fields.items()]
        for name, items in _lists(kept).items() if in_full else ():
            lines += [f"<{name}>", *(f"   {item}" for item in items), f"</{name}>"] if items else []
        yield "   <ar_summary>\n" + "".join(f"      {line}\n" for line in lines) + "   </ar_summary>\n"
    yield "</qrstat>\n"


def _summary_fields(kept: AdvanceReservation, say_time: Callable[[float], str], now: float) -> dict[str, str]:
    return {
        "id": kept.name,
        "name": kept.label,
        "owner": kept.owner.user,
        "state": "d" if kept.closing else "r" if kept.start <= now else "w",
        "start_time": say_time(kept.start),
        "end_time": say_time(kept.end),
        "duration": say_clock(kept.end - kept.start),
    }


def _detail_fields(kept: AdvanceReservation, say_time: Callable[[float], str], now: float) -> dict[str, str]:
    return _summary_fields(kept, say_time, now) | {
        "submission_time": say_time(kept.submitted_at),
        "group": kept.owner.group,
        "account": kept.account or DEFAULT_ACCOUNT,
        **({"maintenance": "true"} if kept.maintenance else {}),
    }


def _lists(kept: AdvanceReservation) -> dict[str, list[str]]:
    pe = {"parallel_environment": kept.pe, "slots": format_slots(kept.request.slots)} if kept.pe else {}
    return {
        "resource_list": [
            f"<resource name={_quoted(n)} type={_quoted(v)}/>" for n, v in kept.request.resources
        ],
        "granted_slots_list": [
            f'<granted_slots  queue_instance={_quoted(share.instance)} slots="{share.slots}"/>'
            for share in kept.shares
        ],
        "granted_parallel_environment": [_element(name, text) for name, text in pe.items()],
        "acl_list": [f"<acl  user={_quoted(user)}/>" for user in kept.allowed],
        "xacl_list": [f"<acl  user={_quoted(user)}/>" for user in kept.barred],
    }


def _element(name: str, text: str) -> str:
    return f"<{name}>{xml_text(text)}</{name}>"


def _quoted(text: str) -> str:
    return '"' + xml_text(text).replace('"', "&quot;") + '"'
