"""Types a page's commands into one shell, and compares what they print with what the page shows."""

import re
from pathlib import Path

from support.live import USER

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
TUTORIAL = ROOT / "docs/tutorial.md"


def blocks(page):
    """For each block of commands, its pairs of a command and the output shown. An `sh` block is silent."""
    found = re.findall(r"^```(console|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    prompted = re.compile(r"^(?:\$|\w+#) (.*)\n((?:(?!(?:\$|\w+#) ).*\n)*)", re.MULTILINE)
    return [prompted.findall(text) if kind == "console" else [(text, "")] for kind, text in found]


def follow(steps, shell):
    """`shell` runs a command with the given input, and returns its output.

    The steps are that input, so a shell that one of them opens reads those that follow.
    """
    typed = "".join(f"{command}\nprintf '\\0%s\\0' $?\n" for command, _ in steps)
    answers = shell("bash 2>&1", typed).split("\0")
    for (command, shown), printed, code in zip(steps, answers[:-1:2], answers[1::2], strict=True):
        assert code == "0", f"{command} failed:\n{printed}"
        assert re.fullmatch(_pattern(shown), _masked(printed)), f"{command} printed:\n{printed}"


def _masked(text):
    """Without the user's name, the time and the padding of columns."""
    text = re.sub(rf"\b(ann|{USER})\b|\d\d/\d\d/\d{{4}} \d\d:\d\d:\d\d", "_", text)
    return re.sub(" +", " ", text).replace(" \n", "\n")


def _pattern(shown):
    """`...` is any text within a line, and any lines if it stands alone."""
    return "".join(
        r"(?:.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
        for line in _masked(shown).splitlines(keepends=True)
    )
