"""Each scenario in `gridengine/`, on the real Grid Engine and on gridherd."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from .gridengine import PAIR, RULES, SCENARIOS
from .judging import complaints
from .running import SCENARIO_SECONDS, run_on_both
from .scenario import load

# A scenario mostly waits for Grid Engine's next scheduling run.
AT_ONCE = 4


@pytest.fixture(scope="module")
def runs_of(request):
    """Gives a scenario's two runs. The first call starts all that were selected, a few at a time."""
    pool, started = ThreadPoolExecutor(AT_ONCE), {}
    # A worker of xdist cannot know which tests it will get.
    items = [] if "PYTEST_XDIST_WORKER" in os.environ else request.session.items
    selected = [item.callspec.params["scenario"] for item in items if "runs_of" in item.fixturenames]

    def runs(scenario):
        for path in scenario, *selected:
            if path not in started:
                started[path] = pool.submit(run_on_both, PAIR, load(path))
        return started[scenario].result()

    yield runs
    pool.shutdown(cancel_futures=True)


@pytest.mark.usefixtures("as_root")
@pytest.mark.timeout(SCENARIO_SECONDS + 60)
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda path: path.stem)
def test_gridherd_answers_as_grid_engine_does(scenario, runs_of):
    if found := list(complaints(load(scenario), *runs_of(scenario), RULES)):
        pytest.fail("\n\n".join(found), pytrace=False)
