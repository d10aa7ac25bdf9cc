"""Axes and lines as SVG.

Places are percentages, so a plot fills any width while its text and its strokes keep their size.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from gridherd.simulator.report.markup import tag


@dataclass(frozen=True, slots=True)
class Axis:
    title: str
    low: float
    high: float
    # Those out of range are left out.
    ticks: dict[float, str]
    scale: Callable[[float], float] = float

    def percent(self, value: float) -> float:
        low, high = self.scale(self.low), self.scale(self.high)
        return 100 * (self.scale(value) - low) / (high - low)

    def placed_ticks(self) -> list[tuple[float, str]]:
        return [(self.percent(at), label) for at, label in self.ticks.items() if self.low <= at <= self.high]


@dataclass(frozen=True, slots=True)
class Line:
    policy: str
    points: Sequence[tuple[float, float]]
    # With these, each point is a dot that tells its note.
    notes: Sequence[str] = ()


def draw(title: str, caption: str, x: Axis, y: Axis, lines: Sequence[Line]) -> Element:
    drawing = tag(
        "svg",
        *_grid(x, y),
        *(_line(line, x, y) for line in lines),
        role="img",
        aria_label=f"{title}. {caption}",
    )
    return tag(
        "figure",
        tag("figcaption", tag("h3", title), tag("p", caption)),
        tag("div", y.title, class_="y-title"),
        tag("div", drawing, class_="plot"),
        tag("div", x.title, class_="x-title"),
    )


def _grid(x: Axis, y: Axis) -> Iterator[Element]:
    for percent, label in x.placed_ticks():
        at = f"{percent:.2f}%"
        yield tag("line", x1=at, x2=at, y1="0", y2="100%")
        yield tag("text", label, x=at, y="100%", dy="18", text_anchor="middle")
    for percent, label in y.placed_ticks():
        at = f"{100 - percent:.2f}%"
        yield tag("line", x1="0", x2="100%", y1=at, y2=at)
        yield tag("text", label, x="-8", y=at, dy="4", text_anchor="end")


def _line(line: Line, x: Axis, y: Axis) -> Element:
    places = [(f"{x.percent(across):.2f}", f"{100 - y.percent(up):.2f}") for across, up in line.points]
    # A polyline takes no percentages, so it gets a box of 100 by 100 that is stretched.
    stroke = tag("polyline", points=" ".join(map(",".join, places)))
    dots = [
        tag("circle", tag("title", note), cx=f"{left}%", cy=f"{top}%", r="4")
        for (left, top), note in zip(places, line.notes, strict=False)
    ]
    box = tag("svg", stroke, viewBox="0 0 100 100", preserveAspectRatio="none")
    return tag("g", box, *dots, class_=line.policy)
