import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from .judging import complaints
from .running import run_on_both
from .scenario import load

# A scenario mostly waits for its peer's next scheduling run.
AT_ONCE = 4


@pytest.fixture(scope="module")
def compare(request):
    """Fails unless a scenario's two runs agree, by the `PAIR` and `RULES` of the test's module.

    The first call starts all of the module's scenarios that were selected, a few at a time.
    """
    module, pool, started = request.module, ThreadPoolExecutor(AT_ONCE), {}
    # A worker of xdist cannot know which tests it will get.
    items = [] if "PYTEST_XDIST_WORKER" in os.environ else request.session.items
    selected = [item.callspec.params["scenario"] for item in items if item.module is module]

    def check(scenario):
        for path in scenario, *selected:
            if path not in started:
                started[path] = pool.submit(run_on_both, module.PAIR, load(path))
        if found := list(complaints(load(scenario), *started[scenario].result(), module.RULES)):
            pytest.fail("\n\n".join(found), pytrace=False)

    yield check
    pool.shutdown(cancel_futures=True)
