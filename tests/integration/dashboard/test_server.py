"""The dashboard's server, without a browser."""

import pytest
from support.dashboard import Dashboard


@pytest.fixture
def dashboard(live):
    yield (running := Dashboard(live))
    running.stop()


def test_page_acts_on_the_cluster_as_the_caller(live, dashboard):
    job = live.submit("echo hello; echo oops >&2")
    live.wait_for_end(job)
    assert dashboard.call(f"/v1/jobs/{job}").json == live.client.job(job)
    assert dashboard.call(f"/output/{job}").json["text"] == "hello\n"
    assert dashboard.call(f"/output/{job}?task=&stream=stderr&offset=1").json["text"] == "ops\n"
    assert dashboard.call("/v1/jobs/99").json["code"] == "not_found"
