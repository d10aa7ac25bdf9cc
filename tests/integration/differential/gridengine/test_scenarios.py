"""The scenarios in this folder: how to start Grid Engine for them, and what varies in its output."""

import shlex
from pathlib import Path

import pytest

from ..judging import Rules, digits_of, documented_differences, moments_of_the_run, path_in, replacing
from ..running import SCENARIO_SECONDS, USER, Pair, Side, sandbox

HERE = Path(__file__).parent
REPOSITORY = HERE.parents[3]
SCENARIOS = sorted(HERE.glob("*.txt"))

_SIZE = "--hosts 2 --slots 4"
_LAUNCHER = shlex.quote(str(REPOSITORY / "tests/peers/gridengine"))
# The owner of a sandbox is its manager, and a sandbox's `prior` follows only `-p`.
_INSIDE = shlex.quote(f"""
    add_user; qconf -am {USER} >&2
    qconf -ssconf | sed -E '/^weight_(ticket|urgency) /s/ .*/ 0/; /^weight_priority/s/ .*/ 1/' >$SGE_ROOT/s
    qconf -Msconf $SGE_ROOT/s >&2
    exec "$@"
""")

PAIR = Pair(
    peer=Side("Grid Engine", f'exec {_LAUNCHER} {_SIZE} --prompt -- sh -ec {_INSIDE} - "$@"'),
    gridherd=sandbox(_SIZE),
    prelude=HERE / "prelude.sh",
    variables=("SGE_", "GRIDHERD_"),
)

RULES = Rules(
    masks=[
        path_in("HOME"),
        lambda text, run: text.replace(run.environment["PATH"], "$PATH"),
        path_in("SGE_ROOT"),
        moments_of_the_run(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d", "%m/%d/%Y %H:%M:%S"),
        moments_of_the_run(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "%Y-%m-%dT%H:%M:%S"),
        moments_of_the_run(
            r"[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4}", "%a %b %d %H:%M:%S %Y"
        ),
        moments_of_the_run(r"\b\d{10}\b", "%s"),
        # The load in `qstat -f`, whose column is nine wide, and in `qstat -g c`.
        replacing(r"^(\S+@\S+ +[BIPC]+ +\d+/\d+/\d+ +)(?:\d\.\d\d {5}|\d\d\.\d\d {4})", r"\1<load>   "),
        replacing(r"^(\S+\.q +)[ \d]\d\.\d\d(?=(?: +\d+){6} $)", r"\1<load>"),
        replacing(r"<(load|load_avg|np_load_avg)>\d+\.\d{5}<", r"<\1>#.#####<"),
    ],
    named_masks={
        "hosts": replacing(r"\bnode[12]\b", "node#"),
        # What `qhost` measures. A sandbox's hosts do not have the machine's size.
        "hardware": replacing(
            r"^(node\d +\S+ {5})(?:[ \d]{3}\d ){4}[ \d]\d\.\d\d(?: [ \d.KMGT]{7}){4}$"
            r"|^( +<hostvalue name='\w+'>)\d[\d.]*[KMGT]?(?=<)|^(processors +|.*:num_proc=)\d+",
            r"\1\2\3<measured>",
        ),
        "tmpdir": replacing(r"^(tmpdir +)\S+$", r"\1<path>"),
        "scratch-file": replacing(r"/tmp/pid-\d+-\w+", "<path>"),
        # What a running job has used so far, in `qstat -j` and `qstat -ext`.
        "use": replacing(r"cpu=[\d:]{8}, mem=.*|\d:\d\d:\d\d:\d\d \d\.\d{5} \d\.\d{5}", "<use>"),
        # The end of an advance reservation that began during the run.
        "ends": digits_of(r"(?!.*2036)(\d[-/\d]{9}[ T]\d\d:\d\d:\d\d)"),
        # The seven measured columns of a summary by `qacct`.
        "usage": replacing(r"[ \d]{12}\d(?: [ \d]{8}\d\.\d{3}){3}(?: [ \d]{13}\d\.\d{3}){3}$", "<usage>"),
    },
    rows=documented_differences(REPOSITORY / "docs/compatibility.md", "Grid Engine"),
)


@pytest.mark.usefixtures("as_root")
@pytest.mark.timeout(SCENARIO_SECONDS + 60)
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: path.stem)
def test_gridherd_answers_as_grid_engine_does(scenario, compare):
    compare(scenario)
