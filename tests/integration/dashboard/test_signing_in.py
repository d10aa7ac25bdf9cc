"""Signing in, and what a browser lets another site do."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect
from support.dashboard import Dashboard


def test_the_browser_is_sent_a_private_file_that_signs_it_in(live, new_page):
    live.write("browser", '#!/bin/sh\necho "$@" > opened\n')
    (live.work / "browser").chmod(0o755)
    dashboard = Dashboard(live, "", BROWSER=str(live.work / "browser"))
    address = live.wait_for_line("opened")
    directory = Path(urlsplit(address).path).parent
    assert "key" not in address and directory.stat().st_mode & 0o777 == 0o700

    (page := new_page()).goto(address, wait_until="commit")
    expect(page.locator("html")).to_have_attribute("data-link", "live")
    assert page.url.startswith(dashboard.url) and "key" not in page.url
    assert dashboard.trade(dashboard.first_link).status == 200
    dashboard.stop()
    assert not directory.exists()


def test_a_site_on_another_port_gets_nothing_from_a_browser_that_is_signed_in(live, browser):
    dashboard, job = Dashboard(live), live.submit("true", "-h")
    handler = partial(SimpleHTTPRequestHandler, directory=live.work)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_context() as context:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        (page := context.new_page()).goto(dashboard.first_link)
        expect(page.locator("html")).to_have_attribute("data-link", "live")

        page.goto(f"http://127.0.0.1:{site.server_port}/")
        assert page.evaluate("[document.cookie, localStorage.length]") == ["", 0]
        call = "([url, options]) => fetch(url, options).then(() => 'answered', () => 'refused')"
        removal = {"method": "POST", "mode": "no-cors", "body": f'{{"action": "remove", "ids": ["{job}"]}}'}
        assert page.evaluate(call, [f"{dashboard.url}/v1/status", {}]) == "refused"
        assert page.evaluate(call, [f"{dashboard.url}/v1/control", removal]) == "refused"
        with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            page.set_content(f'<iframe src="{dashboard.url}"></iframe>')
        site.shutdown()
    assert live.client.job(job)["state"] == "held"
