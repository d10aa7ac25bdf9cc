"""Fuzz the parsers. A fault ends no run: the shortest input of each kind is kept, with its traceback."""

import argparse
import importlib
import os
import resource
import shutil
import signal
import sys
import traceback
from pathlib import Path

import atheris

from fuzz import HARNESSES

# Instrumented code is some five times slower, so this is about a second of the master's time.
STALL_SECONDS = 5
MEMORY_BYTES = 2**30
LONGEST_INPUT = 4096


class Stall(BaseException):
    """Not an `Exception`, so that the product cannot catch it."""


def on_stall(*_):
    raise Stall(f"more than {STALL_SECONDS} s of processor time")


def kind_of(error):
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "/gridherd/" in frame.filename] or frames
    # A stall is stopped at any line of its loop.
    place = ours[-1].name if isinstance(error, Stall) else ours[-1].lineno
    return f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{place}"


def keep(error, data, faults):
    path = faults / kind_of(error)
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text("".join(traceback.format_exception(error)), errors="replace")


def fuzz(name, seconds, directory):
    """libFuzzer ends the process."""
    # The hooks stay, as the product imports some modules late.
    atheris.instrument_imports(include=["gridherd"]).__enter__()
    harness = importlib.import_module(f"fuzz.{name}")
    for number, seed in enumerate(harness.SEEDS):
        (directory / "corpus" / f"seed-{number}").write_text(seed)
        harness.accepts(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in harness.WORDS)
    (directory / "words").write_text("".join(f'"{word}"\n' for word in escaped))

    def try_one(data):
        try:
            signal.setitimer(signal.ITIMER_PROF, STALL_SECONDS)
            harness.accepts(data.decode(errors="surrogateescape"))
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, Stall) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            keep(error, data, directory / "faults")

    signal.signal(signal.SIGPROF, on_stall)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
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
    atheris.Setup([sys.argv[0], *flags, str(directory / "corpus")], try_one)
    atheris.Fuzz()


def is_sound(name, seconds):
    directory = Path(".fuzz", name)
    shutil.rmtree(directory / "faults", ignore_errors=True)
    for part in "corpus", "faults":
        (directory / part).mkdir(parents=True, exist_ok=True)
    if not os.fork():
        fuzz(name, seconds, directory)
    _, status, usage = os.wait3(0)
    faults = sorted((directory / "faults").glob("*.txt"))
    used = f"{usage.ru_utime + usage.ru_stime:.0f} s of processor time"
    print(f"{name}: {len(faults)} kinds of fault in {used}", *faults, sep="\n", flush=True)
    return not (status or faults)


parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
parser.add_argument("harnesses", nargs="*", default=HARNESSES, help=f"some of {', '.join(HARNESSES)}")
parser.add_argument("--seconds", type=int, default=600, help="for each")
arguments = parser.parse_args()
if unknown := set(arguments.harnesses) - set(HARNESSES):
    parser.error(f"there is no harness {min(unknown)}")
faulty = [name for name in arguments.harnesses if not is_sound(name, arguments.seconds)]
sys.exit(bool(faulty))
