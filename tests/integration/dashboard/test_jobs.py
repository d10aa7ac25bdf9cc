"""The list of jobs and a job's page."""

import re

from playwright.sync_api import expect
from support.live import wait_until
from support.rest import post

HTML = "<img src=x onerror=alert(1)><b>&amp;"
FOR_EVER = "sleep 600"


def hold(cluster, *names):
    """Through the API, whose names may hold more than `qsub`'s."""
    jobs = [{"format": "command", "command": ["sleep", "600"], "name": name, "hold": True} for name in names]
    transaction = f"transactions/{post(cluster, 'transactions', {})['id']}"
    post(cluster, f"{transaction}/jobs", jobs)
    return [job["id"] for job in post(cluster, f"{transaction}/commit")["submitted"]]


def names(page):
    return page.locator("tbody a")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_the_list_follows_jobs_from_an_empty_cluster_to_their_end(sandbox, page):
    page.goto("/#/jobs")
    expect(page.get_by_text("No jobs yet")).to_be_visible()

    script = "[ $SGE_TASK_ID = 1 ] && exit 3; while [ $SGE_TASK_ID -gt 4 -a ! -e go ]; do sleep 0.1; done"
    sandbox.submit(script, "-N sweep -t 1-10 -tc 2")
    row = page.get_by_role("row", name="sweep")
    expect(row.get_by_role("img")).to_have_accessible_name("3 succeeded, 1 failed, 2 running, 4 waiting")
    expect(row).to_contain_text(re.compile(r"running4 of 102node\d"))

    sandbox.write("go", "")
    expect(row).to_contain_text("failed10 of 10")
    expect(button(page, "Failed 1")).to_be_visible()

    names(page).click()
    expect(page.get_by_text("Task 1 exited with code 3.")).to_be_visible()
    expect(card(page, "Attempts").locator("tbody tr").first).to_contain_text("exited with code 3")
    page.get_by_label("Task to show").fill("7")
    page.keyboard.press("Enter")
    expect(card(page, "Output")).to_contain_text("sweep.e1.7")
    expect(card(page, "Attempts").locator("tbody tr")).to_have_count(1)


def test_a_search_its_order_and_its_page_are_kept_in_the_address(sandbox, page):
    hold(sandbox, *(f"run-{n:02}" for n in range(60)), "other")
    page.goto("/#/jobs?state=nonsense&page=99")
    expect(page.get_by_text("51\N{EN DASH}61 of 61 jobs")).to_be_visible()

    page.get_by_role("searchbox").fill("RUN")
    expect(page.get_by_text("1\N{EN DASH}50 of 60 jobs")).to_be_visible()
    button(page, "Name").click()
    expect(names(page).first).to_have_text("run-00")
    button(page, "Next page").click()
    expect(names(page)).to_have_count(10)
    page.reload()
    expect(names(page)).to_have_text([f"run-{n}" for n in range(50, 60)])

    button(page, "Running 0").click()
    button(page, "Show all jobs").click()
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(names(page).first).to_have_text("other")


def test_an_action_on_a_filtered_set_takes_just_the_jobs_that_were_agreed_to(sandbox, page):
    kept, *_ = hold(sandbox, "kept", *["doomed"] * 1001)
    page.goto("/#/jobs?text=doomed")
    button(page, "Delete").click()
    expect(dialog := page.get_by_role("dialog")).to_contain_text("Delete 1,001 jobs?")
    page.keyboard.press("Enter")
    expect(dialog).to_have_count(0)
    assert sandbox.client.status()["unfinished_jobs"] == 1002

    button(page, "Delete").click()
    expect(dialog).to_be_visible()
    (late,) = hold(sandbox, "doomed")
    button(dialog, "Delete").click()
    expect(page.get_by_text("Deleted 1,001 jobs.")).to_be_visible()
    assert [id for id, *_ in sandbox.states()] == [kept, late]


def test_the_keyboard_alone_finds_a_job_releases_it_and_opens_it(sandbox, page):
    wanted, _ = hold(sandbox, "wanted", "other")
    press = page.keyboard.press

    def tab_to(target, key="Tab"):
        for _ in range(30):
            press(key)
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"{key} does not reach {target}")

    press("2")
    expect(names(page)).to_have_count(2)
    press("/")
    page.keyboard.type("wan")
    expect(names(page)).to_have_text(["wanted"])
    tab_to(box := page.get_by_label(f"Select job {wanted}"))
    press("Space")
    hold(sandbox, "wan-later")
    expect(names(page)).to_have_count(2)
    expect(box).to_be_focused()

    tab_to(button(page, "Release"), "Shift+Tab")
    press("Enter")
    expect(page.get_by_role("row", name="wanted")).to_contain_text("running")
    assert [state for _, state, _ in sandbox.states()] == ["r", "hqw", "hqw"]
    tab_to(names(page).last)
    press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("wanted")


def test_a_job_s_page_tells_why_it_waits_what_it_uses_and_what_it_writes(sandbox, page):
    grow = "x = b'x' * 2**27; print('first', flush=True); open('go').read(); print('second', flush=True)"
    sandbox.sh("mkfifo go")
    script = f'python3 -c "{grow}"; echo sorry >&2; {FOR_EVER}'
    job = sandbox.submit(script, "-h -l h_rt=1:00:00,h_vmem=512M")
    page.goto(f"/#/jobs/{job}")
    expect(page.get_by_role("heading", name="Why it waits")).to_be_visible()

    button(page, "Release").click()
    expect(output := page.get_by_role("log")).to_have_text("first")
    expect(page.get_by_text(re.compile(r"^(2[5-9]|3\d)% of 512 MiB asked for"))).to_be_visible()
    expect(page.get_by_text("of its limit of 1h")).to_be_visible()
    sandbox.write("go", "")
    expect(output).to_have_text("first\nsecond")
    button(page, "stderr").click()
    expect(output).to_have_text("sorry")

    button(page, "Hold").click()
    expect(page.get_by_text(f"Left job {job}: it is running, and is not rerunnable.")).to_be_visible()
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.locator(".badge")).to_have_text("deleted")
    expect(card(page, "Story")).to_contain_text(re.compile("submitted.*released.*started.*deleted"))


def test_an_array_opens_on_its_failure_and_a_task_with_no_limit_shows_its_memory(sandbox, page):
    grow = "import time; x = b'x' * 2**27; time.sleep(600)"
    job = sandbox.submit(f'[ $SGE_TASK_ID = 2 ] && echo broken && exit 1; python3 -c "{grow}"', "-t 1-2")
    wait_until(lambda: sandbox.client.job(job)["tasks"]["failed"])
    page.goto(f"/#/jobs/{job}")
    expect(page.get_by_role("log")).to_have_text("broken")
    button(page, "Show task 1").click()
    expect(page.locator(".stat", has_text="Peak memory")).to_contain_text(re.compile(r"1[3-6]\d MiB"))


def test_attempts_and_their_checkpoints_are_listed(sandbox, page):
    sandbox.write("ckpt", "ckpt_name saving\ninterface application-level\nckpt_command /bin/true\nwhen xs\n")
    sandbox.sh("qconf -Ackpt ckpt && qconf -aattr queue ckpt_list saving all.q")
    job = sandbox.submit(f"echo run >> runs; echo try $RESTARTED; {FOR_EVER}", "-ckpt saving -r y")
    sandbox.wait_for_line("runs")
    page.goto(f"/#/jobs/{job}")
    sandbox.sh(f"gridherd checkpoint {job}")
    expect(card(page, "Story")).to_contain_text("checkpoint 1 made")

    sandbox.sh(f"qmod -rj {job}")
    expect(rows := card(page, "Attempts").locator("tbody tr")).to_have_count(2)
    expect(rows.first).to_contain_text("running")
    expect(rows.last.locator("td").nth(5)).to_have_text("1")
    expect(page.get_by_role("log")).to_have_text(re.compile(r"^try 0\s+try [12]\s*$"))


def test_long_output_shows_its_end_and_stays_where_the_reader_has_scrolled(sandbox, page):
    sandbox.sh("mkfifo go")
    job = sandbox.submit(rf"seq 100000; printf '\033[1m1%%\r100%%\033[0m\r\n'; cat go; {FOR_EVER}")
    page.goto(f"/#/jobs/{job}")
    expect(output := page.get_by_role("log")).to_contain_text(re.compile(r"\n100000\n100%\n$"))
    expect(card(page, "Output")).to_contain_text("the end of 575 KiB")
    assert output.evaluate("pre => pre.scrollHeight - pre.scrollTop - pre.clientHeight") < 2

    output.evaluate("pre => pre.scrollTop = 0")
    sandbox.write("go", "more\n")
    expect(output).to_contain_text("more")
    assert output.evaluate("pre => pre.scrollTop") == 0


def test_html_in_a_name_a_command_and_output_stays_text(sandbox, page):
    script = "</pre><script>alert(2)</script>"
    wanted = {"format": "command", "command": ["echo", script], "name": HTML, "directory": str(sandbox.work)}
    sandbox.wait_for_end(post(sandbox, "jobs", wanted | {"stdout": "<i>out", "merge_stderr": True})["id"])
    hold(sandbox, HTML)
    markup = page.locator("main, dialog").locator("img, b, i, script")

    page.goto("/#/jobs")
    page.get_by_role("searchbox").fill(HTML)
    wait_until(lambda: "text=" in page.evaluate("location.hash"))
    expect(names(page)).to_have_text([HTML, HTML])
    with page.expect_response("**/v1/search?*"):
        button(page, "Name").click()
    button(page, "Hold").click()
    expect(page.get_by_role("dialog")).to_contain_text(HTML)
    expect(markup).to_have_count(0)
    page.keyboard.press("Escape")

    page.goto("/#/jobs/1")
    expect(page.get_by_role("heading", level=1)).to_have_text(HTML)
    expect(page.get_by_role("log")).to_have_text(script)
    expect(card(page, "Details")).to_contain_text(f"echo '{script}'")
    expect(markup).to_have_count(0)


def test_nothing_overflows_a_narrow_screen(sandbox, dashboard, visit):
    job = sandbox.submit("printf %0500d 0; exit 1", f"-N {'wide' * 50} -t 1-3")
    sandbox.wait_for_end(job)
    page = visit(dashboard, viewport={"width": 360, "height": 700})
    for address, content in ("/#/jobs", names(page)), (f"/#/jobs/{job}", page.get_by_role("log")):
        page.goto(address)
        expect(content).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
