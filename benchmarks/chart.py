"""The comparison's main figures as an SVG: a panel of bars for each, with the rounds' range as a line."""

from collections.abc import Iterator
from html import escape

from scoreboard import NAMES, RATES, TITLES, US, Results, medians, number

PANELS = "array", "separate", "start", "submit", "fill", "memory"
COLUMNS, PANEL_WIDTH, HEADING, ROW, MARGIN = 2, 420, 50, 22, 20
NAME_WIDTH, LONGEST_BAR = 94, 250
# It has a background of its own, as a page's theme need not be the one that the browser tells an image.
STYLE = """
svg { --paper: #ffffff; --ink: #1f2328; --faint: #59636e; --peer: #9aa4af; --ours: #0969da }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --peer: #59636e; --ours: #4493f8 }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
line { stroke: var(--ink) }
.title { font-weight: 600 } .hint { font-size: 11px; fill: var(--faint) }
.paper { fill: var(--paper) } .peer { fill: var(--peer) } .ours { fill: var(--ours) }
"""


def panel(results: Results, figure: str) -> Iterator[str]:
    rounds, middle = results[figure], medians(results, figure)
    scale = LONGEST_BAR / max(map(max, rounds.values()))
    yield f'<text class="title" y="14">{escape(TITLES[figure].replace("`", ""))}</text>'
    yield f'<text class="hint" y="30">{"Longer" if figure in RATES else "Shorter"} is better</text>'
    for row, system in enumerate(sorted(middle, key=middle.__getitem__, reverse=figure in RATES)):
        y = HEADING + row * ROW
        low, high = (NAME_WIDTH + end(rounds[system]) * scale for end in (min, max))
        yield f'<text y="{y + 4}">{NAMES[system]}</text>'
        yield (
            f'<rect class="{"ours" if system == US else "peer"}" x="{NAME_WIDTH}" y="{y - 7}"'
            f' width="{middle[system] * scale:.1f}" height="14"/>'
        )
        yield f'<line x1="{low:.1f}" x2="{high:.1f}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{high + 6:.1f}" y="{y + 4}">{number(middle[system])}</text>'


def chart(results: Results) -> str:
    parts, top = [], MARGIN
    for first in range(0, len(PANELS), COLUMNS):
        beside = PANELS[first : first + COLUMNS]
        for column, figure in enumerate(beside):
            place = f'<g transform="translate({MARGIN + column * PANEL_WIDTH} {top})">'
            parts += [place, *panel(results, figure), "</g>"]
        top += HEADING + ROW * max(len(results[figure]) for figure in beside) + MARGIN // 2
    width = MARGIN + COLUMNS * PANEL_WIDTH
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {top}">',
            "<title>gridherd beside its peers</title>",
            f"<style>{STYLE}</style>",
            '<rect class="paper" width="100%" height="100%" rx="8"/>',
            *parts,
            "</svg>\n",
        ]
    )
