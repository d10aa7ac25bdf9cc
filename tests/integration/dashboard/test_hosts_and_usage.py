"""The views of hosts and of usage."""

import getpass

from playwright.sync_api import expect

from gridherd.wire.plan import Plan, write_plan

MARKUP = "<img/src=x/onerror=alert(1)>"


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=name, exact=True))


def figure(page, label):
    return page.locator(".stat", has_text=label).locator("strong")


def fits_its_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_hosts_show_what_jobs_take_and_why_one_is_closed(sandbox, page):
    page.goto("/#/hosts")
    expect(figure(page, "Slots in use")).to_have_text("0 of 16")
    sandbox.sh("qconf -mattr exechost complex_values gpu=2 node1")
    sandbox.sh("qmod -d all.q@node4")
    sandbox.submit("sleep 600", "-q all.q@node1 -pe smp 3 -l gpu=1,mem_free=1G")
    sandbox.submit("sleep 600", "-q all.q@node2 -l exclusive=true")
    expect(figure(page, "Slots in use")).to_have_text("4 of 16")
    expect(figure(page, "Hosts open")).to_have_text("3 of 4")
    expect(row(page, "node1")).to_contain_text("5 GiB · 1 gpu")
    expect(row(page, "node1").get_by_role("link")).to_have_attribute("href", "#/jobs/1")
    expect(row(page, "node2")).to_contain_text("exclusive")

    page.get_by_role("button", name="Free", exact=True).press("Enter")
    expect(page.get_by_role("rowheader")).to_have_text(["node3", "node1", "node2", "node4"])
    page.get_by_role("button", name="Not open").click()
    page.reload()
    expect(page.get_by_role("rowheader")).to_have_text(["node4"])
    page.get_by_role("button", name="node4").press("Enter")
    expect(page.get_by_text("qmod -e enables it")).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    assert fits_its_screen(page)

    page.keyboard.press("/")
    page.keyboard.type("gpu")
    expect(page.get_by_text("No host matches")).to_be_visible()
    page.get_by_role("button", name="All 4").click()
    expect(page.get_by_role("rowheader")).to_have_text(["node1"])


def test_a_large_cluster_has_pages_and_a_map_and_a_broken_route_says_why(unstarted, visit):
    write_plan(unstarted.home, Plan([f"node{number}" for number in range(1, 121)], 2, 2**32, simulated=True))
    unstarted.up()
    unstarted.write("site.toml", '[route.far]\nengine = "slurm"\nbin = "/nonexistent"\n')
    unstarted.sh("gridherd config apply site.toml")
    (page := visit(unstarted)).goto("/#/hosts")
    expect(page.get_by_text("1\N{EN DASH}50 of 120 hosts")).to_be_visible()
    page.get_by_role("button", name="Next page").click()
    expect(row(page, "node51")).to_be_visible()
    page.locator('.host-map [data-name="node117"]').click()
    expect(page.get_by_role("button", name="node117")).to_be_focused()
    expect(page.get_by_text("101\N{EN DASH}120 of 120 hosts")).to_be_visible()
    expect(row(page, "far").locator(".badge")).to_have_text("closed")
    expect(row(page, "far")).to_contain_text(unstarted.client.status()["routes"][0]["why_closed"])


def test_usage_shows_shares_and_waits_by_user_and_group_and_can_be_read_by_keyboard(sandbox, page):
    page.goto("/#/usage?span=hour")
    expect(page.get_by_text("Nothing ran in the last hour")).to_be_visible()
    sandbox.wait_for_end(sandbox.submit("true", "-t 1-3"))
    sandbox.submit("sleep 600", f"-pe smp 2 -A '{MARKUP}'")
    expect(figure(page, "Slots in use")).to_have_text("2")
    expect(page.get_by_text("of 4 tasks that started")).to_be_visible()
    expect(row(page, getpass.getuser())).to_contain_text("100%")

    page.get_by_role("button", name="By group").click()
    expect(page.get_by_role("rowheader")).to_have_count(2)
    expect(row(page, "No group")).to_be_visible()
    expect(row(page, MARKUP)).to_be_visible()
    page.get_by_role("group", name="Slots in use").press("End")
    expect(page.locator(".tooltip")).to_contain_text(MARKUP)
    page.keyboard.press("Home")
    expect(page.locator(".tooltip")).to_contain_text("Mean slots in use0")

    page.get_by_role("button", name="Shares").click()
    page.get_by_role("button", name="Month").click()
    page.reload()
    expect(page.get_by_text("in the last month")).to_be_visible()
    expect(page.get_by_role("group", name="Shares of the slots")).to_contain_text("100%")
    page.set_viewport_size({"width": 390, "height": 800})
    assert fits_its_screen(page)
