"""The whole screen as lines, from the master's answers and the user's choices."""

import textwrap
import time
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from gridherd.cli.commands.jobs import job_facts
from gridherd.cli.commands.top.choices import Choices, Screen, Shown
from gridherd.cli.commands.top.feed import MOST_ROWS, Sight
from gridherd.cli.commands.top.text import Column, Line, Span, Style, bar, fit, restyled, table
from gridherd.client import Json
from gridherd.model.api.views import UNFINISHED
from gridherd.model.quantities import say_size
from gridherd.wire.logs import printable

_STYLES = {
    **dict.fromkeys(("open", "succeeded"), Style.GOOD),
    **dict.fromkeys(("running", "exclusive"), Style.BUSY),
    **dict.fromkeys(("waiting", "held", "suspended", "closed", "maintenance"), Style.WARNING),
    **dict.fromkeys(("error", "failed", "down"), Style.BAD),
    "login": Style.DIM,
}
_JOB_COLUMNS = (
    Column("ID", is_number=True),
    Column("NAME", least=16),
    Column("OWNER", rank=1, least=10),
    Column("STATE"),
    Column("TIME", is_number=True, rank=2),
    Column("SLOTS", is_number=True, rank=4),
    Column("TASKS DONE", rank=3),
    Column("WHERE OR HOW", rank=5, least=12),
)
_HOST_COLUMNS = (
    Column("HOST", least=16),
    Column("STATE"),
    Column("SLOTS IN USE", rank=1),
    Column("FREE", is_number=True),
    Column("LOAD", is_number=True, rank=2),
    Column("MEMORY", is_number=True, rank=3),
    Column("JOBS OR WHY CLOSED", rank=4, least=12),
)
ROUTES_SHOWN = 3
_LABEL_WIDTH = 15


class Frame(NamedTuple):
    lines: list[Line]
    # For the bottom of a live screen.
    keys: Line
    shown: Shown


def frame(sight: Sight, choices: Choices, width: int, height: int) -> Frame:
    """`height` includes the line of keys."""
    summary = _summary(sight)
    # The list matters more.
    summary = [*summary, []] if height >= len(summary) + 6 else summary[:1]
    room = min(max(height - len(summary) - 2, 1), MOST_ROWS)
    if choices.job is not None:
        body, shown = _details(sight, choices, width, room)
    elif choices.screen is Screen.HOSTS:
        body, shown = _hosts(sight, choices, width, room)
    else:
        body, shown = _jobs(sight, choices, width, room)
    return Frame([fit(line, width) for line in summary + body], fit(_keys(choices, shown), width), shown)


def _summary(sight: Sight) -> list[Line]:
    hosts, routes, counts = sight.hosts["hosts"], sight.hosts["routes"], sight.found["counts"]
    clock = time.strftime("%H:%M:%S", time.localtime(sight.at))
    title = [Span("gridherd top", Style.BOLD), Span(f"  {clock}")]
    lines = [[Span(f"No news since {clock}: {sight.trouble}", Style.BAD)] if sight.trouble else title]
    lines.append([_label("Jobs"), *_tally({state: counts[state] for state in UNFINISHED}, "none unfinished")])
    if hosts or not routes:
        lines.append([_label("Hosts"), *_tally(Counter(host["state"] for host in hosts), "none")])
    if workers := [host for host in hosts if host["state"] != "login"]:
        slots, used, free, load = (
            sum(host[key] or 0 for host in workers) for key in ("slots", "used_slots", "free_slots", "load")
        )
        said = f" {used:,} of {slots:,} in use, {free:,} free; load {load:,.1f}"
        lines.append([_label("Slots"), Span(bar(used, slots, 20), Style.BUSY), Span(said)])
    for route in sorted(routes, key=lambda route: not route["why_closed"])[:ROUTES_SHOWN]:
        said = f"{route['name']}: {route['running']:,} running, {route['waiting']:,} waiting; "
        health = Span(route["why_closed"], Style.BAD) if route["why_closed"] else Span("open", Style.GOOD)
        lines.append([_label("Route"), Span(said), health])
    if len(routes) > ROUTES_SHOWN:
        lines.append([_label(""), Span(f"and {len(routes) - ROUTES_SHOWN} more; see `gridherd status`")])
    return lines


def _label(text: str) -> Span:
    return Span(f"{text:7}", Style.BOLD)


def _tally(counts: dict[str, int], if_none: str) -> Line:
    parts = [Span(f"{count:,} {state}", _STYLES[state]) for state, count in counts.items() if count]
    return [span for part in parts for span in (Span(", "), part)][1:] or [Span(if_none)]


def _state(name: str) -> Span:
    return Span(name, _STYLES.get(name, Style.DIM))


def _listing(columns: tuple[Column, ...], rows: list[Line], marked: int, width: int) -> list[Line]:
    heading, *lines = table(columns, rows, width)
    if marked in range(len(lines)):
        lines[marked] = restyled(lines[marked], Style.INVERSE, width)
    return [restyled(heading, Style.BOLD, width), *lines]


def _jobs(sight: Sight, choices: Choices, width: int, room: int) -> tuple[list[Line], Shown]:
    total, fetched = sight.found["total"], dict(enumerate(sight.found["jobs"], sight.offset))
    place = choices.place.moved(0, total, room)
    shown = Shown(total, room, fetched.get(place.row, {}).get("id"), sight.found["caller"])
    if not total:
        if choices.search or choices.owner:
            return [[Span("No job matches.")]], shown
        which = "jobs yet" if choices.with_finished else "job waits or runs"
        return [[Span(f"No {which}. Try: qsub -b y sleep 60")]], shown
    coming = [Span("..."), *[Span("")] * (len(_JOB_COLUMNS) - 1)]
    numbers = range(place.top, min(place.top + room, total))
    rows = [_job_row(fetched[number], sight.at) if number in fetched else coming for number in numbers]
    return _listing(_JOB_COLUMNS, rows, place.row - place.top, width), shown


def _job_row(job: Json, now: float) -> Line:
    tasks, more = job["tasks"], job["host_count"] - len(job["hosts"])
    done = tasks["succeeded"] + tasks["failed"] + tasks["dropped"]
    since = datetime.fromisoformat(job["ended_at"] or job["running_since"] or job["submitted_at"])
    progress = f"{bar(done, tasks['total'], 8)} {done}/{tasks['total']}" * job["array"]
    return [
        Span(str(job["id"])),
        Span(job["name"]),
        Span(job["owner"]),
        _state(job["state"]),
        Span(_say_briefly(now - since.timestamp()) + " ago" * bool(job["ended_at"])),
        Span(str(job["slots"] or "")),
        Span(progress, Style.BAD if tasks["failed"] or tasks["error"] else Style.PLAIN),
        Span(" ".join(job["hosts"]) + f" +{more}" * bool(more) or job["outcome"] or ""),
    ]


def _say_briefly(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 24:
        return f"{hours // 24}d{hours % 24:02}h"
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{rest:02}s"


def _hosts(sight: Sight, choices: Choices, width: int, room: int) -> tuple[list[Line], Shown]:
    words = choices.search.casefold().split()
    hosts = [
        host
        for host in sight.hosts["hosts"]
        if all(word in f"{host['name']} {host['state']}".casefold() for word in words)
    ]
    place, shown = choices.place.moved(0, len(hosts), room), Shown(len(hosts), room)
    if not hosts:
        return [[Span("No host matches." if words else "No hosts yet.")]], shown
    rows = list(map(_host_row, hosts[place.top : place.top + room]))
    return _listing(_HOST_COLUMNS, rows, place.row - place.top, width), shown


def _host_row(host: Json) -> Line:
    used, measured, more = host["used_slots"], host["load"] is not None, host["job_count"] - len(host["jobs"])
    return [
        Span(host["name"]),
        _state("exclusive" if host["exclusive"] and host["state"] == "open" else host["state"]),
        Span(f"{bar(used, host['slots'], 8)} {used}/{host['slots']}"),
        Span(str(host["free_slots"])),
        Span(f"{host['load']:.2f}" if measured else "-"),
        Span(f"{say_size(host['memory_used']) if measured else '-'}/{say_size(host['memory'])}"),
        Span(host["why_closed"] or " ".join(map(str, host["jobs"])) + f" +{more}" * bool(more)),
    ]


def _details(sight: Sight, choices: Choices, width: int, room: int) -> tuple[list[Line], Shown]:
    if not sight.job or sight.job["id"] != choices.job:
        return [[Span(f"Job {choices.job}...")]], Shown()
    facts = [(label, str(value)) for label, value in job_facts(sight.job, None) if value]
    story = [
        (f"{datetime.fromisoformat(line['at']).astimezone():%m-%d %H:%M:%S}", line["text"])
        for line in sight.job["story"]
    ]
    lines = [
        [Span(f"{label * (not count):{_LABEL_WIDTH}}", Style.BOLD), Span(part)]
        for label, text in (*facts, ("", ""), *story)
        for count, part in enumerate(textwrap.wrap(printable(text), max(width - _LABEL_WIDTH, 10)) or [""])
    ]
    # There is no heading, so they have its line too.
    return lines[choices.line : choices.line + room + 1], Shown(len(lines), room + 1)


def _keys(choices: Choices, shown: Shown) -> Line:
    if choices.is_typing:
        return [
            Span(f"/{choices.search}"),
            Span(" ", Style.INVERSE),
            Span("  Enter keeps, Esc clears", Style.DIM),
        ]
    if choices.job is not None:
        return _key_line("", {"q": "back", "Up/Down": "scroll"})
    row = min(choices.place.row + 1, shown.total)
    state = f"{row:,}/{shown.total:,}" + f" /{choices.search}" * bool(choices.search)
    if choices.screen is Screen.HOSTS:
        return _key_line(state, {"q": "quit", "Tab": "jobs", "/": "find"})
    keys = {"q": "quit", "Enter": "why", "Tab": "hosts", "/": "find", "s": f"by {choices.sort}", "r": "turn"}
    keys |= {"a": "queue" if choices.with_finished else "all", "m": "anyone" if choices.owner else "mine"}
    return _key_line(state + f" of {choices.owner}" * bool(choices.owner), keys)


def _key_line(state: str, keys: dict[str, str]) -> Line:
    pairs = ((Span(key, Style.INVERSE), Span(f" {use} ")) for key, use in keys.items())
    return [Span(f"{state}  ".lstrip(), Style.BOLD), *(span for pair in pairs for span in pair)]
