"""`make bench` still works, and judges rightly. mypy watches over the other benchmarks."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def compare(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return import_module("compare")


def rows(text):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]


def test_targets_follow_from_the_medians_of_the_same_run(compare):
    results = {
        "array": {"gridherd": [400, 450, 900], "hyperqueue": [300], "xargs": [1000]},
        "start": {"gridherd": [50], "gridengine": [40]},
        "fill": {"gridherd": [0.5]},
        "first": {"gridherd": [1.2]},
    }
    assert [row[1:] for row in rows(compare.targets_table(results))[2:]] == [
        ["At least 1.5 x HyperQueue, so 450", "450, or 1.5 x", "Met"],
        ["At least 0.5 x `xargs -P8`, so 500", "450, or 0.45 x", "**Missed**"],
        ["At most 1 x Grid Engine, so 40", "50, or 1.25 x", "**Missed**"],
        ["At most 1.5", "1.2", "Met"],
    ]
    assert [row[1:] for row in rows(compare.figures_table(results))[2:4]] == [
        ["450 (400 to 900)", "**1,000**", "300", ""],
        ["50", "", "", "**40**"],
    ]


def test_only_a_whole_run_rewrites_the_docs_and_only_between_the_marks(compare, monkeypatch, tmp_path):
    old, page = compare.PAGE.read_text(), tmp_path / "performance.md"
    page.write_text(old)
    (picture := tmp_path / compare.PICTURE).parent.mkdir()
    figures = dict.fromkeys(import_module("scoreboard").TITLES, 7)
    monkeypatch.setattr(compare, "PAGE", page)
    monkeypatch.setattr(compare, "measure", lambda *_: ("9.8.7", figures))
    monkeypatch.setattr(compare.os, "geteuid", lambda: 0)

    for arguments in ["--print-only"], ["gridherd", "xargs"], ["--case", "array"]:
        compare.main(arguments, standalone_mode=False)
        assert page.read_text() == old and not picture.exists()

    compare.main([], standalone_mode=False)
    before, _, rest = page.read_text().partition(compare.BEGIN)
    block, _, after = rest.partition(compare.END)
    assert (before, after) == (old.partition(compare.BEGIN)[0], old.partition(compare.END)[2])
    assert "Slurm: version 9.8.7" in block and "**Missed**" in block
    assert "HyperQueue" in ElementTree.parse(picture).getroot().itertext()


def test_a_real_round_gives_figures():
    cases = "--case=commands", "--case=million", "--case=array"
    command = [sys.executable, BENCHMARKS / "compare.py", "gridherd", "xargs", "--rounds=1", *cases]
    printed = subprocess.check_output(command, text=True)
    assert "x `xargs -P8`" in printed and "x `python -c pass`" in printed
