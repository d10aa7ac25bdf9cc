"""The page of `gridherd simulate --report`, opened from its file."""

from playwright.sync_api import expect

TRACE = "; MaxProcs: 4\n" + "".join(
    f"{job} {job * 40} {job} {job % 7 * 30 + 1} 1 -1 -1 {job % 4 + 1} 200 -1 1 {job % 3}\n"
    for job in range(40)
)


def test_the_report_needs_no_other_file_fits_a_phone_and_hides_a_policy(unstarted, new_page):
    unstarted.write("t.swf", TRACE)
    unstarted.sh("gridherd simulate t.swf --report r.html")
    page, fetched = new_page(viewport={"width": 390, "height": 800}), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(address := (unstarted.work / "r.html").as_uri())
    assert fetched == [address]
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    for policy in "fifo", "easy", "responsive", "fair_share", "recorded":
        lines = page.locator(f".plot .{policy}:visible")
        expect(lines).to_have_count(6)
        assert lines.first.locator("polyline").evaluate("line => getComputedStyle(line).stroke") != "none"
        page.get_by_role("checkbox", name=policy).press("Space")
        expect(lines).to_have_count(0)
