"""The scenarios in this folder: how to start HTCondor for them, and what varies in its output."""

import re
import shlex
from pathlib import Path

import pytest
from support.needs import lacking

from ..judging import Rules, digits_of, documented_differences, moments_of_the_run, path_in, replacing
from ..running import SCENARIO_SECONDS, Pair, Side, sandbox

HERE = Path(__file__).parent
REPOSITORY = HERE.parents[3]
SCENARIOS = sorted(HERE.glob("*.txt"))
INSTALLED = Path("/var/tmp/gridherd-peers/htcondor/installed")

_LAUNCHER = shlex.quote(str(REPOSITORY / "tests/peers/htcondor"))
# The pool has its own alice, whose home the driver makes. Strict DAGMan refuses to keep its log in /tmp.
_INSIDE = shlex.quote('rmdir "$HTCONDOR_POOL/home"; _CONDOR_DAGMAN_USE_STRICT=0 exec "$@"')

PAIR = Pair(
    peer=Side("HTCondor", f'exec {_LAUNCHER} --slots 4 --tuned -- sh -ec {_INSIDE} - "$@"'),
    gridherd=sandbox("--hosts 1 --slots 4"),
    prelude=HERE / "prelude.sh",
    variables=("CONDOR_", "_CONDOR_", "GRIDHERD_"),
)

RULES = Rules(
    masks=[
        path_in("HOME"),
        lambda text, run: text.replace(run.environment["PATH"], "$PATH"),
        # The pool submits on its only host, and a sandbox on "master".
        replacing(r"^(-- (?:Schedd|Submitter):) \S+ : <\S+(?: : \S+)?", r"\1 <schedd>"),
        replacing(r"\bslot1_\d@", "slot1_#@"),
        moments_of_the_run(r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d", "%m/%d/%y %H:%M:%S"),
        moments_of_the_run(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "%Y-%m-%d %H:%M:%S"),
        moments_of_the_run(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "%Y-%m-%dT%H:%M:%S"),
        moments_of_the_run(r"\b\d{10}\b", "%s"),
        # Dates without a year, and run times, in the tables of jobs and slots.
        replacing(r"[ \d]\d/\d[ \d] \d\d:\d\d(?!:)", "<day, time>"),
        digits_of(r"\b0\+00:(\d\d:\d\d)"),
    ],
    named_masks={
        # Where the width of a column follows what it holds.
        "blanks": lambda text, run: re.sub(r" +", " ", re.sub(r" +$", "", text, flags=re.MULTILINE)),
        # SIZE in `condor_q -nobatch`.
        "size": replacing(r"(?<= [IRXCHS]  0   )[ \d]\d\.\d(?= )", "<MB>"),
        "load": digits_of(r" (\d\.\d{2,3}) "),
        "submit-host": replacing(r"\bmaster\b", "node1"),
        "addresses": replacing(r"<[\d.]+:\d+[^>\s]*>", "<address>"),
    },
    rows=documented_differences(REPOSITORY / "docs/compatibility.md", "HTCondor"),
)


@pytest.mark.usefixtures("as_root")
@pytest.mark.timeout(SCENARIO_SECONDS + 60)
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: path.stem)
def test_gridherd_answers_as_htcondor_does(scenario, compare):
    if not INSTALLED.exists():
        lacking("HTCondor, which `tests/peers/htcondor -- true` installs")
    compare(scenario)
