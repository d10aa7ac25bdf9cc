"""How soon each view of the dashboard has its first screen, in a real Chromium, on a large and full cluster.

It is measured with 100,000 separate unfinished jobs on 1,000 simulated hosts, and again with as many finished
ones besides. Each load is of a fresh tab, from the navigation to the frame after the view's content.
"""

import operator
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE

import psutil
from harness import PATIENCE, master_pid, processor_seconds, sandbox, say, status, submit_many, wait_until
from playwright.sync_api import BrowserContext, sync_playwright

from gridherd import Client, Command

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


def submit() -> None:
    submit_many(
        Command(command=["sleep", "3000"], name=f"sample-{n * 7919 % JOBS}", resources={"h_rt": 3600})
        for n in range(JOBS)
    )


@contextmanager
def signed_in() -> Iterator[tuple[BrowserContext, str]]:
    command = ["gridherd", "dashboard", "--no-open"]
    with (
        subprocess.Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            link = server.stdout.readline().strip()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            with (context := browser.new_context()).new_page() as page:
                page.goto(link)
                page.wait_for_selector("[data-link=live]")
            yield context, link.partition("#")[0]
        finally:
            server.terminate()


def processor_times(cluster: psutil.Process, master: int) -> tuple[float, float]:
    """The master's, and that of the other descendants: the browser, its driver and the dashboard."""
    others, daemons = 0.0, {cluster, *cluster.children(recursive=True)}
    for process in set(psutil.Process().children(recursive=True)) - daemons:
        with suppress(psutil.NoSuchProcess):
            others += sum(process.cpu_times()[:4])
    return processor_seconds(master), others


def load(context: BrowserContext, address: str, selector: str, cluster: psutil.Process) -> list[float]:
    master = master_pid()
    with context.new_page() as page:
        # The tab's own start is no part of it.
        page.wait_for_timeout(1000)
        before = processor_times(cluster, master)
        page.goto(address, wait_until="commit")
        wait = page.evaluate(TIME_OF, selector) / 1000
        return [wait, *map(operator.sub, processor_times(cluster, master), before)]


def measure(title: str, cluster: psutil.Process) -> None:
    print(title)
    with signed_in() as (context, url):
        for view, selector in VIEWS.items():
            loads = [load(context, f"{url}#/{view}", selector, cluster) for _ in range(LOADS)]
            wait, own, others = map(statistics.median, zip(*loads, strict=True))
            say(f"  {view}", f"{wait:5.2f} s; CPU: master {own:4.2f} s, browser and server {others:4.2f} s")


def main() -> None:
    with (
        sandbox("--simulate", "--hosts", HOSTS, "--slots", SLOTS) as cluster,
        Client(timeout=PATIENCE) as client,
    ):
        submit()
        wait_until(
            lambda: sum(host["running"] for host in status()["hosts"]) == HOSTS * SLOTS, "all run", step=1
        )
        measure(f"{JOBS:,} unfinished jobs", cluster)
        submit()
        for start in range(JOBS + 1, 2 * JOBS, AT_ONCE):
            client.remove(*range(start, start + AT_ONCE))
        measure(f"And {JOBS:,} finished ones", cluster)


if __name__ == "__main__":
    main()
