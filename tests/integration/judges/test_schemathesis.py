"""schemathesis against the OpenAPI document: no server error, and no answer that disagrees with it."""

import re

import pytest

from gridherd.master.remote.routes import ROUTES


@pytest.mark.timeout(900)
def test_every_answer_agrees_with_the_document(site, need):
    need("curl")
    done = site.run("gridherd sandbox --simulate --listen -- sh with_schemathesis.sh")
    assert done.returncode == 0, done.stdout + done.stderr
    # It does not judge the route that it got the document from.
    assert sum(map(int, re.findall(r"Tested: (\d+)", done.stdout))) == len(ROUTES) - 1
