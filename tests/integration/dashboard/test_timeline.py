"""The timeline in Chromium: on a sandbox with real jobs, and on the model cluster for what takes hours."""

import random
import re
from itertools import combinations

import pytest
from playwright.sync_api import expect
from support.model import START
from support.reserving import reserve
from support.routed import Routed
from support.staged import stage

from gridherd.master.timeline import chart, handler
from gridherd.model.settings import Disabled

MARKUP = "<img>&amp;<b>"


def bars(page, name):
    return page.get_by_role("link", name=re.compile(rf"^Job {name}\b"))


def edges(locator):
    """Left, top, right and bottom."""
    box = locator.bounding_box()
    return box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]


def focused(page):
    return page.locator(":focus")


def test_it_follows_a_wide_job_from_its_wait_to_its_start(sandbox, page):
    expect(page.get_by_text("Nothing ran or is planned in this time")).to_be_visible()
    sandbox.submit("sleep 600", "-N long -pe smp 4 -l h_rt=3600")
    sandbox.submit("sleep 600", "-N wide -pe mpi 16 -l h_rt=1800 -R y")
    sandbox.submit("sleep 600", f"-N '{MARKUP}' -pe smp 2 -l h_rt=1800")

    panel = page.get_by_role("region", name="Waiting for room")
    expect(panel).to_contain_text("when job 1 long reaches its limit")
    expect(panel).to_contain_text("1 backfilled task runs on its hosts")
    expect(bars(page, "2 wide")).to_have_count(4)
    date = edges(page.locator(".tl-line.date"))[0]
    assert edges(bars(page, "2 wide").last)[0] == pytest.approx(date, abs=2)
    assert edges(page.locator(".tl-chart .in-the-way"))[2] == pytest.approx(date, abs=2)
    expect(bars(page, 3)).to_contain_text(MARKUP)
    bars(page, 3).hover()
    expect(page.locator(".tooltip")).to_contain_text(f"Job 3 {MARKUP}")
    expect(page.locator(".tooltip")).to_contain_text("Backfilled before the reservation of job 2 wide")
    assert not page.locator("main img, .tooltip img").count()

    sandbox.sh("qdel 1 3")
    expect(panel).to_contain_text("No job waits")
    expect(page.locator(".tl-chart .tl-bar.running")).to_have_count(4)
    expect(page.locator(".tl-chart .failed.backfilled")).to_have_count(1)
    bars(page, "2 wide").first.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("wide")


@pytest.fixture
def planned(cluster):
    cluster.add_hosts(2, slots=4)
    cluster.submit("-N long -pe smp 4 -l h_rt=3600")
    cluster.submit("-N wide -pe mpi 8 -l h_rt=1800 -R y")
    cluster.submit("-N quick -pe smp 2 -l h_rt=1800")
    cluster.submit("-N slow -pe smp 2 -l h_rt=7200 -R n")
    cluster.advance(600)
    return cluster


def test_the_keyboard_reaches_each_bar_and_moves_in_time(planned, new_page):
    page = stage(new_page(), planned)
    page.get_by_role("button", name="Fit the plan").focus()
    for key, name in [
        ("Tab", "node1"),
        ("ArrowRight", "Job 1 long"),
        ("ArrowDown", "Job 3 quick"),
        ("End", "Job 2 wide.* on node2"),
        ("ArrowUp", "Job 2 wide.* on node1"),
        ("ArrowUp", "Job 2 wide.* on node1"),
    ]:
        page.keyboard.press(key)
        expect(focused(page)).to_have_accessible_name(re.compile(f"^{name}"))
    expect(page.locator(".tooltip")).to_contain_text("Reserved from 09:00:00 (in 50m), for 30m")

    times = page.get_by_role("region", name="Hosts over time").locator("header")
    for key, shown in [
        ("-", "07:30:00 to 11:10:00"),
        ("Shift+ArrowRight", "08:25:00 to 12:05:00"),
        ("0", "07:50:00 to 09:40:00"),
    ]:
        page.keyboard.press(key)
        expect(times).to_contain_text(shown)
    expect(focused(page)).to_have_accessible_name(re.compile(r"^Job 2 wide.* on node1"))
    expect(focused(page)).to_have_attribute("href", "#/jobs/2")
    page.keyboard.press("Tab")
    assert not page.locator(".tl-chart :focus").count()


def test_a_drag_moves_in_time_and_opens_no_job_and_the_address_keeps_the_place(planned, new_page):
    page = stage(new_page(), planned, f"#/?since={START:.0f}&until={START + 7200:.0f}")
    left, top, *_ = edges(bars(page, "2 wide").first)
    page.mouse.move(left + 20, top + 20)
    page.mouse.down()
    page.mouse.move(left - 80, top + 20, steps=3)
    page.mouse.up()
    page.reload()
    assert edges(bars(page, "2 wide").first)[0] == pytest.approx(left - 100, abs=2)


def test_a_job_without_a_reservation_is_explained_when_it_is_picked(planned, new_page):
    page = stage(new_page(), planned)
    page.get_by_role("button", name="4 slow").click()
    expect(page.locator(".tl-why")).to_contain_text("could delay the reservation of job 2")
    expect(page.locator(".tl-line.date")).to_have_text("4 slow fits")


def test_the_widest_reservation_is_explained_and_its_flag_fits_a_narrow_screen(cluster, new_page):
    cluster.add_hosts(2, slots=4)
    cluster.submit("-pe mpi 8 -l h_rt=3600")
    cluster.submit("-N thin -l h_rt=60 -R y")
    cluster.submit("-N wide_with_a_long_name -pe mpi 6 -l h_rt=60 -R y")
    page = stage(new_page(viewport={"width": 390, "height": 800}), cluster)
    expect(page.locator(".tl-why")).to_contain_text("it needs slots=6")
    flag = edges(page.locator(".tl-line.date span"))
    assert (
        edges(page.locator(".tl-line.now"))[0] - 2 <= flag[0] < flag[2] <= edges(page.locator(".tl-chart"))[2]
    )


def test_a_job_without_a_limit_runs_off_the_edge_and_its_waiter_has_no_date(cluster, new_page):
    cluster.add_hosts(2, slots=2)
    cluster.submit("-N server")
    cluster.submit("-N wide -pe mpi 4 -R y")
    cluster.advance(60)
    page = stage(new_page(), cluster)
    expect(page.locator(".tl-why")).to_contain_text("It waits for job 1 server, which has no time limit")
    expect(page.locator(".tl-chart .in-the-way")).to_have_text("1 serverno limit")
    assert edges(bars(page, 1))[2] == pytest.approx(edges(page.locator(".tl-chart"))[2], abs=2)
    assert not page.locator(".tl-line.date").count()


def test_what_is_set_aside_closed_or_exclusive_is_marked(cluster, new_page):
    cluster.add_hosts(4, slots=4)
    reserve(cluster, "-N course -d 3600 -pe smp 3 -q *@node1")
    reserve(cluster, "-maintenance -N disks -d 600 -q *@node2", after=3 * 86400)
    cluster.submit("-ar 1 -l h_rt=600")
    cluster.submit("-l exclusive,h_rt=600 -q *@node3")
    cluster.configure(Disabled("all.q@node4"))
    page = stage(new_page(), cluster)
    outer, inner = edges(page.get_by_role("img", name="Reservation course")), edges(bars(page, 1))
    assert outer[1] <= inner[1] < inner[3] <= outer[3]
    expect(bars(page, 2)).to_have_accessible_name(re.compile("4 slots on node3, exclusive"))
    expect(page.get_by_role("img", name="node4")).to_have_accessible_name(re.compile("Closed: disabled"))
    page.get_by_role("button", name="Maintenance disks").click()
    expect(page.get_by_role("img", name="Maintenance disks")).to_be_visible()


def test_a_route_has_a_row_for_what_has_begun_in_its_engine(new_page):
    cluster = Routed()
    begun, _ = cluster.submit("-l h_rt=600"), cluster.submit()
    cluster.begin(begun)
    page = stage(new_page(), cluster)
    expect(page.locator(".tl-chart .tl-bar")).to_have_accessible_name(
        re.compile(r"1 slot through .*\(in 10m\)")
    )
    expect(page.get_by_role("region", name="Waiting for room")).to_contain_text("1 task queued in pool")


def test_no_two_bars_of_a_busy_host_overlap(cluster, new_page):
    chance = random.Random(1)
    cluster.add_hosts(slots=12)
    for _ in range(40):
        cluster.submit(f"-pe smp {chance.randint(1, 7)} -l h_rt={chance.randint(900, 2000)} -R y")
        cluster.advance(20)
        if chance.random() < 0.7:
            cluster.finish(chance.choice(cluster.running()))
    page = stage(new_page(), cluster, f"#/?since={START:.0f}&until={START + 4000:.0f}")
    boxes = page.locator(".tl-chart .tl-bar").evaluate_all(
        "all => all.map(bar => bar.getBoundingClientRect())"
    )
    assert len(boxes) > 30
    for one, other in combinations(boxes, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert min(across, down) < 2


def test_a_large_cluster_shares_rows_that_open_and_tells_what_it_leaves_out(cluster, new_page, monkeypatch):
    monkeypatch.setattr(chart, "MOST_BARS", 5)
    monkeypatch.setattr(handler, "MOST_SHARES", 10)
    cluster.add_hosts(120)
    over = cluster.submit("-t 1-120")
    cluster.advance(60)
    cluster.finish(over)
    cluster.submit("-t 1-90 -l h_rt=60")
    page = stage(new_page(), cluster)
    expect(page.locator(".tl-total")).to_contain_text("75%")
    expect(page.locator(".tl-chart .tl-bar")).to_have_count(5)
    expect(page.locator(".tl-row:not(.tl-total):has(.tl-bar, path.running)")).to_have_count(30)
    expect(page.get_by_text("Too many runs")).to_be_visible()

    names = page.locator(".tl-name[data-item]")
    page.get_by_role("button", name=re.compile(r"^node10\W12")).press("Enter")
    expect(names).to_have_text(["node10", "node11", "node12"])
    page.keyboard.press("Backspace")
    expect(names).to_have_count(40)
    page.get_by_role("searchbox").fill("E12")
    expect(names).to_have_text(["node12", "node120"])
    page.get_by_role("searchbox").fill("nothing")
    expect(page.get_by_text("No host matches")).to_be_visible()


def test_it_fits_a_narrow_screen_and_its_ticks_are_round_in_any_zone(planned, new_page):
    page = stage(new_page(viewport={"width": 390, "height": 700}, timezone_id="Asia/Kathmandu"), planned)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator(".tl-axis span")).to_have_text(["14:00", "15:00"])
