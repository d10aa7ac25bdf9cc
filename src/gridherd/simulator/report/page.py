"""The report's text and tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import nlargest
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from gridherd import __version__
from gridherd.dialects.gridengine.text import one_line
from gridherd.model.settings import Policy
from gridherd.simulator.report import plots
from gridherd.simulator.report.markup import tag
from gridherd.simulator.schedule import MEASURES, RECORDED, SHORT_JOB, Schedule, say_wait
from gridherd.simulator.traces import TraceJob

MOST_USERS = 10
_ORDERS = {
    Policy.FIFO: "By age; no job passes another",
    Policy.EASY: "By age, with backfilling",
    Policy.RESPONSIVE: "Smallest request first",
    Policy.FAIR_SHARE: "Least usage first",
    RECORDED: "What the trace says happened",
}
_METHOD = (
    "Each policy was replayed through gridherd's own scheduler, on one pool of slots. Only slots, time "
    "limits and users are replayed, and a run is cut at its limit.",
    "Jobs arrive when the trace says, whatever became of earlier ones. So utilisation differs little "
    "between policies unless the machine is overloaded.",
    f"A job's bounded slowdown is max(1, (wait + run) / max({SHORT_JOB} s, run)). Utilisation is the "
    "slot-seconds used, over all slots from the first submission to the last end.",
    "Axes of waits and of numbers of jobs are logarithmic.",
)
_ON_RECORDED = (
    "Recorded waits include all that a replay leaves out, such as holds, dependencies, memory and "
    "downtime. They are a reference, not a rival."
)


def render(name: str, jobs: Sequence[TraceJob], skipped: int, schedules: Sequence[Schedule]) -> bytes:
    """The schedules must all be of these jobs."""
    title = f"Policies compared on {one_line(name)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag(
            "meta",
            http_equiv="Content-Security-Policy",
            content="default-src 'none'; style-src 'unsafe-inline'",
        ),
        tag("title", title),
        tag("style", files(__package__).joinpath("report.css").read_text("utf-8")),
    )
    has_record = any(schedule.policy == RECORDED for schedule in schedules)
    main = tag(
        "main",
        tag("h1", title),
        tag("p", _say_workload(jobs, skipped, schedules[0].slots)),
        _summary(schedules),
        tag(
            "div",
            _legend(schedules),
            _section("Waits", plots.started_within(schedules), plots.longest_waits(schedules), kind="pair"),
            _section(
                "Who waits", plots.wait_by_width(schedules), plots.wait_by_runtime(schedules), kind="pair"
            ),
            _section("Over time", plots.utilisation(schedules), plots.backlog(schedules)),
        ),
        _section("Mean wait of the heaviest users", _users(jobs, schedules)),
        _section(
            "Method", tag("ul", *(tag("li", note) for note in [*_METHOD, *[_ON_RECORDED] * has_record]))
        ),
        tag("footer", f"Made by gridherd simulate {__version__}"),
    )
    page = tostring(tag("html", head, tag("body", main), lang="en"), "unicode", method="html")
    # A file's name need not be UTF-8.
    return f"<!doctype html>\n{page}\n".encode(errors="backslashreplace")


def _say_workload(jobs: Sequence[TraceJob], skipped: int, slots: int) -> str:
    span = plots.say_span(jobs[-1].submitted - jobs[0].submitted)
    users = _count(len({job.user for job in jobs}), "user")
    left_out = f" Skipped: {_count(skipped, 'record')}." * bool(skipped)
    return (
        f"{_count(len(jobs), 'job')} of {users}, submitted over {span}, on {_count(slots, 'slot')}.{left_out}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _section(heading: str, *content: Element, kind: str = "stack") -> Element:
    return tag("section", tag("h2", heading), tag("div", *content, class_=kind))


def _key(policy: str) -> Element:
    return tag(
        "span",
        tag("svg", tag("polyline", points="0,5 26,5"), aria_hidden="true"),
        policy,
        class_=f"key {policy}",
    )


def _legend(schedules: Sequence[Schedule]) -> Element:
    """The stylesheet hides the lines of a policy whose box is not checked."""
    boxes = [
        tag("label", tag("input", type="checkbox", name=schedule.policy, checked=""), _key(schedule.policy))
        for schedule in schedules
    ]
    return tag("div", *boxes, class_="legend", role="group", aria_label="Policies to plot")


def _summary(schedules: Sequence[Schedule]) -> Element:
    figures = [schedule.figures() for schedule in schedules]
    columns = [
        _compared(schedules, list(map(measure.of, figures)), measure.say, measure.best)
        for measure in MEASURES
    ]
    rows = [
        [tag("th", _key(schedule.policy), tag("small", _ORDERS[schedule.policy]), scope="row"), *cells]
        for schedule, *cells in zip(schedules, *columns, strict=True)
    ]
    return _table("Figures by policy", ["Policy", *(measure.label for measure in MEASURES)], rows)


def _users(jobs: Sequence[TraceJob], schedules: Sequence[Schedule]) -> Element:
    indices = defaultdict[str, list[int]](list)
    for index, job in enumerate(jobs):
        indices[job.user].append(index)
    work = schedules[0].runtimes * schedules[0].widths
    used = {user: work[own].sum() for user, own in indices.items()}
    rows = [
        [
            tag("th", one_line(user), scope="row"),
            tag("td", f"{len(indices[user]):,}"),
            tag("td", f"{used[user] / work.sum():.1%}"),
            *_compared(
                schedules, [schedule.waits[indices[user]].mean() for schedule in schedules], say_wait, min
            ),
        ]
        for user in nlargest(MOST_USERS, used, used.__getitem__)
    ]
    headings: list[Element | str] = [
        "User",
        "Jobs",
        "Share of usage",
        *(_key(schedule.policy) for schedule in schedules),
    ]
    return _table("Mean wait by user", headings, rows)


def _compared(
    schedules: Sequence[Schedule],
    values: Sequence[float],
    say: Callable[[float], str],
    best: Callable[[Iterable[float]], float],
) -> list[Element]:
    """A cell for each schedule. The best of the policies stand out, unless all of them read the same."""
    rivals = {index: value for index, value in enumerate(values) if schedules[index].policy != RECORDED}
    winning = say(best(rivals.values())) if len(set(map(say, rivals.values()))) > 1 else None
    return [
        tag("td", tag("strong", text) if index in rivals and text == winning else text)
        for index, text in enumerate(map(say, values))
    ]


def _table(label: str, headings: Iterable[Element | str], rows: Iterable[Iterable[Element]]) -> Element:
    head = tag("thead", tag("tr", *(tag("th", heading, scope="col") for heading in headings)))
    table = tag("table", head, tag("tbody", *(tag("tr", *row) for row in rows)))
    # On a narrow screen it scrolls, also by keyboard.
    return tag("div", table, class_="table", role="region", tabindex="0", aria_label=label)
