"""Run this to remake the README's picture: a made-up morning, put through the real scheduler."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright
from support.dashboard import OFFLINE
from support.model import ALICE, BOB, Cluster
from support.reserving import reserve
from support.staged import stage

PICTURE = Path(__file__).parents[1] / "docs/images/timeline.png"
# The minute of its submission, its owner and options, and the minutes that it runs.
JOBS = [
    (0, ALICE, "-N trim -t 1-16 -l h_rt=0:30:0 -q *@node1,*@node2", 22),
    (0, BOB, "-N mesh -pe mpi 16 -l h_rt=1:0:0 -q *@node3,*@node4", 35),
    (4, BOB, "-N notebook -pe smp 2 -q *@node6", 600),
    (6, ALICE, "-N index -pe smp 8 -l h_rt=1:0:0 -q *@node5", 24),
    (10, ALICE, "-N qc -t 1-12 -l h_rt=0:30:0 -q *@node6", 19),
    (23, ALICE, "-N assembly -pe mpi 16 -l h_rt=2:0:0 -q *@node1,*@node2", 600),
    (32, BOB, "-N bench -l exclusive,h_rt=1:20:0 -q *@node5", 600),
    (36, BOB, "-N relax -pe smp 4 -l h_rt=1:30:0 -q *@node3", 600),
    (38, BOB, "-N cfd -pe mpi 40 -l h_rt=0:40:0 -R y", 600),
    (40, ALICE, "-N align -t 1-8 -l h_rt=0:40:0 -q *@node4", 24),
    (43, ALICE, "-N fit -pe smp 4 -l h_rt=1:10:0 -q *@node3", 600),
    (50, BOB, "-N train -pe smp 6 -l h_rt=1:15:0 -q *@node6", 600),
    (60, ALICE, "-N call -t 1-5 -l h_rt=1:10:0", 600),
    (66, BOB, "-N plots -pe smp 3 -l h_rt=0:35:0", 600),
    (70, ALICE, "-N anneal -pe smp 8 -l h_rt=4:0:0 -R n", 600),
]
MINUTES = 80


def morning():
    cluster, lengths = Cluster(), {}
    cluster.add_hosts(6, slots=8)
    for minute in range(MINUTES):
        for job in list(cluster.state.jobs.values()):
            for task, attempt in list(job.running.items()):
                if cluster.now >= attempt.started_at + 60 * lengths[job.id]:
                    cluster.finish(job.id, task)
        for submitted, owner, options, length in JOBS:
            if submitted == minute:
                lengths[cluster.submit(options, owner=owner)] = length
        cluster.advance(60)
    reserve(cluster, "-maintenance -N disks -q *@node6 -d 0:35:0", after=3600)
    return cluster


def main():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 760}, timezone_id="UTC")
        stage(
            page,
            cluster := morning(),
            f"#/?since={cluster.now - 85 * 60:.0f}&until={cluster.now + 110 * 60:.0f}",
        )
        page.get_by_label("Why it cannot start now").wait_for()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
