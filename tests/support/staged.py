"""The dashboard's timeline on the model cluster, whose clock can run through hours in no time.

The browser's requests are answered within the test, so there is no server.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from urllib.parse import parse_qsl, urlsplit

import msgspec

from gridherd.master.reports.views import job_reasons
from gridherd.master.timeline.handler import timeline_of
from gridherd.model.api.timeline import TimelineWanted
from gridherd.model.codec import encode
from support.commands import FakeEngine

STATIC = files("gridherd.dashboard") / "static"
# No event ever comes, so the long poll never ends.
SIGNED_IN_AND_QUIET = """
    localStorage.setItem("token", "any");
    const send = fetch;
    window.fetch = (url, how) => url.startsWith("/v1/events") ? new Promise(() => {}) : send(url, how);
"""


def stage(page, cluster, address="#/"):
    def answer(route):
        url = urlsplit(route.request.url)
        query = dict(parse_qsl(url.query))
        match url.path.split("/")[1:]:
            case [""]:
                route.fulfill(path=STATIC / "index.html")
            case ["static", *names]:
                route.fulfill(path=STATIC.joinpath(*names))
            case ["v1", "timeline"]:
                wanted = msgspec.convert(query, TimelineWanted, strict=False)
                making = timeline_of(FakeEngine(cluster, lambda: None), wanted, cluster.now)
                # Playwright has this thread's event loop.
                with ThreadPoolExecutor(1) as thread:
                    route.fulfill(body=encode(thread.submit(asyncio.run, making).result()))
            case ["v1", "jobs", job, "why"]:
                route.fulfill(body=encode(job_reasons(cluster.state.jobs[int(job)], cluster.why(int(job)))))

    page.clock.set_fixed_time(cluster.now)
    page.add_init_script(SIGNED_IN_AND_QUIET)
    page.route("**/*", answer)
    page.goto(f"http://dashboard.invalid/{address}")
    page.locator(".tl-row").first.wait_for()
    return page
