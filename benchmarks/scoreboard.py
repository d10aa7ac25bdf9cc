"""The comparison's results as Markdown: the figures, and gridherd's targets as they follow from them."""

import statistics
from dataclasses import dataclass

# Each round's value, by figure and then by system.
Results = dict[str, dict[str, list[float]]]

US = "gridherd"
NAMES = {
    US: "gridherd",
    "xargs": "xargs -P8",
    "hyperqueue": "HyperQueue",
    "gridengine": "Grid Engine",
    "slurm": "Slurm",
    "htcondor": "HTCondor",
}
TITLES = {
    "array": "One-line jobs a second, as an array",
    "backlog": "The same with 100,000 others waiting",
    "separate": "One-line jobs a second, as separate jobs",
    "procs": "The array through `condor_submit`",
    "start": "From submitting to the job's first line, ms",
    "submit": "One `qsub`, ms",
    "remove": "One `qdel`, ms",
    "show": "One `qstat -j`, ms",
    "python": "`python -c pass` in between, ms",
    "fill": "Starting 8,000 tasks on 1,000 simulated hosts, s",
    "million": "Submitting a million tasks, ms",
    "million_memory": "The master's growth by them, MB",
    "first": "The first `qsub`, with no cluster running, s",
    "memory": "Memory of an idle cluster, MB",
    "idle": "Its processor time, % of a core",
}
RATES = {"array", "backlog", "separate", "procs"}


@dataclass(frozen=True)
class Target:
    figure: str
    amount: float
    # The figure and system that `amount` multiplies, if any.
    times: tuple[str, str] | None = None
    wording: str = ""


TARGETS = [
    Target("array", 1.5, ("array", "hyperqueue"), "HyperQueue"),
    Target("array", 0.5, ("array", "xargs"), "`xargs -P8`"),
    Target("backlog", 0.75, ("array", US), "the array"),
    Target("separate", 0.75, ("array", US), "the array"),
    Target("procs", 10, ("array", "htcondor"), "HTCondor"),
    Target("start", 1, ("start", "gridengine"), "Grid Engine"),
    *(Target(command, 1.4, ("python", US), "`python -c pass`") for command in ("submit", "remove", "show")),
    Target("fill", 1 / 3, ("fill", "gridengine"), "Grid Engine"),
    Target("million", 200),
    Target("million_memory", 5),
    Target("first", 1.5),
    Target("memory", 150),
    Target("idle", 0.1),
]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"


def medians(results: Results, figure: str) -> dict[str, float]:
    return {system: statistics.median(values) for system, values in results.get(figure, {}).items()}


def table(head: list[str], rows: list[list[str]]) -> str:
    """Padded, so that it also reads in a terminal."""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    lines = head, ["-" * width for width in widths], *rows
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def cell(results: Results, figure: str, system: str) -> str:
    if not (values := results[figure].get(system)):
        return ""
    rivals = medians(results, figure)
    text = number(rivals[system])
    # Python's start is a yardstick, and no contest.
    if len(rivals) > 1 and figure != "python":
        best = (max if figure in RATES else min)(rivals.values())
        text = f"**{text}**" if rivals[system] == best else text
    low, high = number(min(values)), number(max(values))
    return text if low == high else f"{text} ({low} to {high})"


def figures_table(results: Results) -> str:
    systems = [system for system in NAMES if any(system in row for row in results.values())]
    rows = [
        [title, *(cell(results, figure, system) for system in systems)]
        for figure, title in TITLES.items()
        if figure in results
    ]
    return table(["Figure", *(NAMES[system] for system in systems)], rows)


def verdict(results: Results, target: Target) -> list[str] | None:
    """A row, unless this run lacks one of the figures."""
    ours = medians(results, target.figure).get(US)
    unit = medians(results, target.times[0]).get(target.times[1]) if target.times else 1
    if ours is None or unit is None:
        return None
    is_rate, reached = target.figure in RATES, ours / unit
    is_met = reached >= target.amount if is_rate else reached <= target.amount
    wanted = f"At {'least' if is_rate else 'most'} {number(target.amount)}"
    return [
        TITLES[target.figure],
        f"{wanted} x {target.wording}, so {number(target.amount * unit)}" if target.times else wanted,
        f"{number(ours)}, or {number(reached)} x" if target.times else number(ours),
        "Met" if is_met else "**Missed**",
    ]


def targets_table(results: Results) -> str:
    rows = [row for target in TARGETS if (row := verdict(results, target))]
    return table(["Figure", "Target", "gridherd", "Result"], rows) if rows else ""
