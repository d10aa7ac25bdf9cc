"""How soon each view of the dashboard has its first screen, in a real Chromium, on a large and full cluster.

It is measured with 100,000 separate unfinished jobs on 1,000 simulated hosts, and again with as many finished
ones besides. Each load is of a fresh tab, from the navigation to the frame after the view's content.
"""

import operator
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import BrowserContext, sync_playwright

from gridherd import Client, Command
from gridherd.client import Connection
from gridherd.wire.home import Home

BIN = Path(sys.executable).parent
HOSTS, SLOTS, JOBS, AT_ONCE, LOADS = 1000, 8, 100_000, 10_000, 3
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Each address, and what shows that it has arrived.
VIEWS = {
    "timeline": ".tl-row",
    "jobs": "tbody tr",
    "jobs?sort=name": "tbody tr",
    f"jobs/{JOBS}": ".story",
    "hosts": "tbody tr",
}
TIME_OF = """selector => new Promise(done => {
    const tell = () => done(performance.now());
    const look = () => requestAnimationFrame(document.querySelector(selector) ? tell : look);
    look();
})"""


def submit(client: Client) -> None:
    for start in range(0, JOBS, AT_ONCE):
        with client.transaction():
            client.submit_many(
                Command(command=["sleep", "3000"], name=f"sample-{n * 7919 % JOBS}", resources={"h_rt": 3600})
                for n in range(start, start + AT_ONCE)
            )


@contextmanager
def signed_in() -> Iterator[tuple[BrowserContext, str]]:
    command = [BIN / "gridherd", "dashboard", "--no-open"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server, sync_playwright() as playwright:
        try:
            link = server.stdout.readline().strip()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            with (context := browser.new_context()).new_page() as page:
                page.goto(link)
                page.wait_for_selector("[data-link=live]")
            yield context, link.partition("#")[0]
        finally:
            server.terminate()


def processor_times(master: psutil.Process) -> tuple[float, float]:
    """The master's, and that of this process's descendants: the browser, its driver and the dashboard."""
    others = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            others += sum(process.cpu_times()[:4])
    return sum(master.cpu_times()[:2]), others


def load(context: BrowserContext, address: str, selector: str, master: psutil.Process) -> list[float]:
    with context.new_page() as page:
        # The tab's own start is no part of it.
        page.wait_for_timeout(1000)
        before = processor_times(master)
        page.goto(address, wait_until="commit")
        wait = page.evaluate(TIME_OF, selector) / 1000
        return [wait, *map(operator.sub, processor_times(master), before)]


def measure(title: str, master: psutil.Process) -> None:
    print(title)
    with signed_in() as (context, url):
        for view, selector in VIEWS.items():
            loads = [load(context, f"{url}#/{view}", selector, master) for _ in range(LOADS)]
            wait, own, others = map(statistics.median, zip(*loads, strict=True))
            print(f"  {view:16} {wait:5.2f} s; CPU: master {own:4.2f} s, browser and server {others:4.2f} s")


def main() -> None:
    cluster = Connection(Home(os.environ["GRIDHERD_HOME"]))
    master = psutil.Process(cluster.status()["master"]["pid"])
    with Client(timeout=600) as client:
        submit(client)
        while sum(host["running"] for host in cluster.status()["hosts"]) < HOSTS * SLOTS:
            time.sleep(1)
        measure(f"{JOBS:,} unfinished jobs", master)
        submit(client)
        for start in range(JOBS + 1, 2 * JOBS, AT_ONCE):
            client.remove(*range(start, start + AT_ONCE))
        measure(f"And {JOBS:,} finished ones", master)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sandbox = [BIN / "gridherd", "sandbox", "--simulate", f"--hosts={HOSTS}", f"--slots={SLOTS}", "--"]
        subprocess.run([*sandbox, sys.executable, __file__, "inside"], check=True)
    elif "GRIDHERD_URL" in os.environ or "-sandbox-" not in os.environ.get("GRIDHERD_HOME", ""):
        sys.exit("it fills the cluster, so run it with no arguments, for a sandbox of its own")
    else:
        main()
