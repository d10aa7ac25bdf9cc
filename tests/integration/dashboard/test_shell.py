"""What surrounds every view: signing in, the link to the master, themes and addresses."""

from playwright.sync_api import expect
from support.live import kill


def test_a_link_signs_in_one_browser_and_leaves_its_address(dashboard, new_page):
    link, first, second = dashboard.new_link(), new_page(), new_page()
    first.goto(link)
    expect(first.locator("#link")).to_have_text("Live")
    assert "key" not in first.url

    first.goto("about:blank")
    first.goto(link)
    expect(first.locator("#link")).to_have_text("Live")

    second.goto(link)
    expect(second.get_by_text("This browser is not signed in")).to_be_visible()
    second.goto(dashboard.new_link())
    expect(second.locator("#link")).to_have_text("Live")
    expect(second.get_by_text("This browser is not signed in")).to_have_count(0)


def test_the_page_says_when_the_master_or_the_dashboard_has_gone(sandbox, dashboard, page):
    banner, rows = page.locator("#banner"), page.locator("tbody tr")
    sandbox.submit("true", "-h")
    page.goto("/#/jobs")
    expect(rows).to_have_count(1)

    kill(sandbox.daemon_pids()["master"])
    expect(banner).to_contain_text("The master is unreachable.")
    expect(rows).to_have_count(1)

    sandbox.up()
    sandbox.submit("true", "-h")
    expect(rows).to_have_count(2)
    expect(banner).to_be_empty()

    dashboard.stop()
    expect(banner).to_contain_text("The dashboard has stopped.")


def test_a_hidden_tab_makes_no_calls_and_catches_up_when_it_is_seen(sandbox, page):
    hide = """hidden => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.clock.install()
    page.goto("/#/jobs")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    page.evaluate(hide, True)
    page.evaluate("() => { const send = fetch; calls = 0; fetch = (...how) => (calls++, send(...how)); }")
    sandbox.submit("true", "-h")
    page.clock.run_for(60_000)
    assert page.evaluate("calls") == 0
    page.evaluate(hide, False)
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_first_screen_waits_for_no_chain_of_imports(page):
    expect(page.locator(".tl-row").first).to_be_visible()
    named = page.evaluate("[...document.querySelectorAll('script, link')].map((tag) => tag.src ?? tag.href)")
    fetched = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert {url for url in fetched if "/static/" in url} == set(named)


def test_the_theme_is_the_system_s_until_one_is_chosen(dashboard, visit):
    page = visit(dashboard, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 23)")
    page.get_by_role("button", name="Change to light").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_an_address_of_nothing_says_so(page):
    page.goto("/#/nonsense")
    expect(page.get_by_role("heading", name="No such page")).to_be_visible()
    page.goto("/#/jobs/404")
    expect(page.get_by_text("There is no job 404.")).to_be_visible()


def test_amounts_are_worded_well_at_the_edges_of_their_units(page):
    cases = {
        "duration": {-1: "0s", 0.004: "<0.1s", 0.96: "1s", 59.6: "1m", 3599: "59m 59s", 90_000: "1d 1h"},
        "bytes": {0: "0 B", 1023: "1023 B", 1536: "1.5 KiB", 2**30 - 1: "1 GiB"},
    }
    say = "async ([name, values]) => values.map((await import('/static/format.js'))[name])"
    for name, words in cases.items():
        assert page.evaluate(say, [name, list(words)]) == list(words.values())
