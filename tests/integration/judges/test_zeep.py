"""zeep, a SOAP client that knows only what a WSDL tells it."""

import json

import pytest
from support.live import wait_until
from support.soap import original_wsdl


@pytest.mark.parametrize("wsdl", ["ours", "original"])
def test_a_job_with_an_input_file_is_held_and_released_and_its_output_fetched(wsdl, site):
    site.sh("gridherd down; gridherd up --listen 127.0.0.1:0 --plain-http")
    url, token = site.json("status")["url"], site.sh("gridherd token create").strip()
    source = original_wsdl() if wsdl == "original" else f"{url}/soap?wsdl"
    told = site.sh(
        'timeout -k 5 100 python with_zeep.py "$WSDL"', WSDL=source, URL=f"{url}/soap", TOKEN=token
    )
    assert json.loads(told) == {
        "held": ["5", "a <pause>"],
        "files": ["in.txt", "loud.txt", "out.0"],
        "output": "done\n",
        "is_loud": True,
        "listed": 1,
    }
    wait_until(lambda: not site.sh("condor_q -af ClusterId"))
