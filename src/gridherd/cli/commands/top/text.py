"""Lines of styled text that fit a width. All text passes through `fit`, which leaves no control character."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from gridherd.wire.logs import printable

GAP = "  "


class Style(Enum):
    PLAIN = auto()
    BOLD = auto()
    DIM = auto()
    INVERSE = auto()
    GOOD = auto()
    BUSY = auto()
    WARNING = auto()
    BAD = auto()


class Span(NamedTuple):
    text: str
    style: Style = Style.PLAIN


Line = list[Span]


class Column(NamedTuple):
    title: str
    is_number: bool = False
    # On a narrow screen, those of the highest rank go first.
    rank: int = 0
    # Set for one that is cut to make room, down to this.
    least: int | None = None


def writable(text: str, encoding: str) -> str:
    """What the terminal lacks keeps its width, so that the columns stay straight."""
    return "".join(c if c.encode(encoding, "ignore") else "?" * cell_len(c) for c in text)


def fit(line: Line, width: int) -> Line:
    fitted = []
    for whole, style in line:
        text = _cut(printable(whole), width)
        fitted.append(Span(text, style))
        if (width := width - cell_len(text)) <= 0:
            break
    return fitted


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "+"


def padded(text: str, width: int, *, right: bool = False) -> str:
    text = _cut(printable(text), width)
    spaces = " " * (width - cell_len(text))
    return spaces + text if right else text + spaces


def bar(part: float, whole: float, width: int) -> str:
    filled = min(round(width * part / whole), width) if whole else 0
    return f"[{'|' * max(filled, part > 0):{width}}]"


def table(columns: Sequence[Column], rows: Sequence[Line], width: int) -> list[Line]:
    """The heading and the rows."""
    cells = [[Span(column.title) for column in columns], *rows]
    widths = {at: max(cell_len(printable(row[at].text)) for row in cells) for at in range(len(columns))}

    def excess(*, squeezed: bool) -> int:
        wanted = (min(own, columns[at].least or own) if squeezed else own for at, own in widths.items())
        return sum(wanted) + len(GAP) * (len(widths) - 1) - width

    while excess(squeezed=True) > 0 and columns[last := max(widths, key=lambda at: columns[at].rank)].rank:
        del widths[last]
    for at in reversed(widths):
        own = widths[at]
        widths[at] = max(own - max(excess(squeezed=False), 0), min(own, columns[at].least or own))
    lines = [
        [
            Span(padded(row[at].text, own, right=columns[at].is_number), row[at].style)
            for at, own in widths.items()
        ]
        for row in cells
    ]
    return [[part for cell in line for part in (Span(GAP), cell)][1:] for line in lines]


def restyled(line: Line, style: Style, width: int) -> Line:
    """Across the whole screen."""
    text = "".join(span.text for span in line)
    return [Span(padded(text.rstrip(), width), style)]
