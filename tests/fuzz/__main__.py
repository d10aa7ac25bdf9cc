"""Fuzz the parsers. A fault ends no run: the shortest input of each kind is kept, with its traceback.

atheris finds the ways through the code with short inputs. Its finds are then stretched, by repeating a
piece of each, which shows the work that grows faster than the input.
"""

import argparse
import importlib
import os
import random
import resource
import shutil
import signal
import sys
import time
import traceback
from functools import partial
from pathlib import Path

import atheris

from fuzz import HARNESSES

STALL_SECONDS = 5
MEMORY_BYTES = 2**30
LONGEST_INPUT = 4096
STRETCHED_BYTES = 2**10, 2**13, 2**17


class Stall(BaseException):
    """Not an `Exception`, so that the product cannot catch it."""


def on_stall(*_):
    raise Stall(f"more than {STALL_SECONDS} s of processor time")


def kind_of(error):
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "/src/gridherd/" in frame.filename] or frames
    # A stall is stopped at any line of its loop.
    place = ours[-1].name.strip("<>") if isinstance(error, Stall) else ours[-1].lineno
    return f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{place}"


def try_one(harness, directory, data):
    try:
        signal.setitimer(signal.ITIMER_PROF, STALL_SECONDS)
        harness.accepts(data.decode(errors="surrogateescape"))
        signal.setitimer(signal.ITIMER_PROF, 0)
    except (Exception, Stall) as error:
        signal.setitimer(signal.ITIMER_PROF, 0)
        path = directory / "faults" / kind_of(error)
        if not path.exists() or len(data) < path.stat().st_size:
            path.write_bytes(data)
            path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), errors="replace")


def explore(name, seconds, directory):
    # The hooks stay, as the product imports some modules late.
    atheris.instrument_imports(include=["gridherd"]).__enter__()
    harness = importlib.import_module(f"fuzz.{name}")
    for number, seed in enumerate(harness.SEEDS):
        (directory / "corpus" / f"seed-{number}").write_text(seed)
        harness.accepts(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in harness.WORDS)
    (directory / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    options = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT,
        "dict": directory / "words",
        # For a stall in C, where Python's handler does not run.
        "timeout": 24 * STALL_SECONDS,
        "artifact_prefix": f"{directory}/",
        "verbosity": 0,
        "print_final_stats": 1,
    }
    flags = [f"-{option}={value}" for option, value in options.items()]
    atheris.Setup(
        [sys.argv[0], *flags, str(directory / "corpus")], lambda data: try_one(harness, directory, data)
    )
    atheris.Fuzz()


def stretch(name, seconds, directory):
    harness = importlib.import_module(f"fuzz.{name}")
    seeds = [seed.encode() for seed in harness.SEEDS]
    found = [path.read_bytes() for path in (directory / "corpus").iterdir()] or seeds
    end, count = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        try_one(harness, directory, stretched(random.choice(random.choice([seeds, found]))))
        count += 1
    print(f"{count} stretched inputs")


def stretched(data):
    start = random.randrange(len(data) + 1)
    piece = data[start : start + random.choice([1, 1, 2, 3, random.randint(4, 40)])]
    # With a number in each copy, no set or table makes them one.
    cut, form = random.randint(0, len(piece)), random.choice([b"%.0a", b"%.0a", b"%a"])
    size, copies = random.choice(STRETCHED_BYTES), []
    while size > 0:
        copies.append(piece[:cut] + form % len(copies) + piece[cut:])
        size -= len(copies[-1]) or size
    return data[:start] + b"".join(copies) + data[start:]


def ends_well(work):
    """In a process of its own, as libFuzzer never returns."""
    if not os.fork():
        signal.signal(signal.SIGPROF, on_stall)
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        work()
        sys.exit()
    _, status, usage = os.wait3(0)
    print(f"{usage.ru_utime + usage.ru_stime:.0f} s of processor time", flush=True)
    return status == 0


def is_sound(name, phases):
    directory = Path(".fuzz", name)
    shutil.rmtree(directory / "faults", ignore_errors=True)
    for part in "corpus", "faults":
        (directory / part).mkdir(parents=True, exist_ok=True)
    endings = [ends_well(partial(phase, name, seconds, directory)) for phase, seconds in phases if seconds]
    faults = sorted((directory / "faults").glob("*.txt"))
    print(f"{name}: {len(faults)} kinds of fault", *faults, sep="\n", flush=True)
    return all(endings) and not faults


parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
parser.add_argument("harnesses", nargs="*", default=HARNESSES, help=f"some of {', '.join(HARNESSES)}")
parser.add_argument("--seconds", type=int, default=600, help="of atheris, for each")
parser.add_argument("--stretch", type=int, default=120, metavar="SECONDS", help="of stretching, for each")
arguments = parser.parse_args()
if unknown := set(arguments.harnesses) - set(HARNESSES):
    parser.error(f"there is no harness {min(unknown)}")
phases = (explore, arguments.seconds), (stretch, arguments.stretch)
faulty = [name for name in arguments.harnesses if not is_sound(name, phases)]
sys.exit(bool(faulty))
