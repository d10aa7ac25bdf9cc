"""What `gridherd top` lays out, and what its keys do."""

from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from gridherd.cli.commands.top.choices import Choices, Place, Screen, Shown, after_key
from gridherd.cli.commands.top.feed import MARGIN, MOST_ROWS, Sight, question_of
from gridherd.cli.commands.top.screens import frame
from gridherd.cli.commands.top.text import writable
from gridherd.model.api.views import JobState

THEN = "2026-03-01T12:00:00Z"
TASKS = {"total": 10, "waiting": 2, "error": 0, "running": 3, "succeeded": 4, "failed": 1, "dropped": 0}


def sight(text="sweep"):
    """With the text wherever a user or a host can put some."""
    job = dict.fromkeys(("name", "owner", "outcome", "directory"), text) | {
        "id": 7,
        "state": "running",
        "array": True,
        "tasks": TASKS,
        "slots": 3,
        "submitted_at": THEN,
        "running_since": THEN,
        "ended_at": None,
        "hosts": [text],
        "host_count": 3,
        "command": [text],
        "waits_because": [text],
        "resources": {text: text},
        "attempts": [],
        "story": [{"at": THEN, "text": text}],
    }
    host = {
        "name": text,
        "state": "closed",
        "why_closed": text,
        "exclusive": False,
        "jobs": [],
        "job_count": 0,
        "slots": 4,
        "used_slots": 3,
        "free_slots": 0,
        "load": 1.0,
        "memory": 2**30,
        "memory_used": 1,
    }
    route = {"name": text, "why_closed": text, "running": 0, "waiting": 0}
    found = {"jobs": [job] * 2, "total": 2, "counts": dict.fromkeys(JobState, 1), "caller": text}
    return Sight({"hosts": [host] * 2, "routes": [route]}, found, job=job, trouble=text)


def texts(sight, choices, width, height=24):
    lines, keys, _ = frame(sight, choices, width, height)
    return ["".join(span.text for span in line) for line in (*lines, keys)]


def press(keys, shown, start=None):
    return reduce(lambda now, key: after_key(now, key, shown), keys.split(","), start or Choices())


@settings(max_examples=60)
@given(
    st.text(st.characters() | st.sampled_from("\x1b\x9b\x07\r\n\u202e\udcff漢\u0301"), max_size=40),
    st.integers(1, 130),
    st.integers(3, 30),
)
def test_any_text_on_any_screen_stays_printable_and_within_its_bounds(text, width, height):
    for choices in Choices(search=text, owner=text), Choices(Screen.HOSTS), Choices(job=7):
        lines = texts(sight(text), choices, width, height)
        assert all(line.isprintable() and cell_len(line) <= width for line in lines)
        assert len(lines) <= max(height, 4)


def test_an_escape_sequence_is_shown_as_it_would_be_typed():
    assert r"\x1b[2J\u202e" in texts(sight("\x1b[2J\u202e"), Choices(), 120)[-2]


def test_letters_that_the_terminal_lacks_keep_their_width():
    assert (writable("é漢a", "latin-1"), writable("é漢a", "utf-8")) == ("é??a", "é漢a")


@pytest.mark.parametrize(
    ("width", "titles"),
    [(100, "ID NAME OWNER STATE TIME SLOTS TASKS DONE WHERE OR HOW"), (30, "ID NAME STATE")],
)
def test_a_narrow_screen_cuts_long_names_and_drops_the_lesser_columns(width, titles):
    heading, _, row, _ = texts(sight("n" * 200), Choices(), width)[-4:]
    assert heading.split() == titles.split()
    assert "n+  running" in row


def test_the_mark_stays_in_the_list_and_on_the_screen():
    shown = Shown(total=100, height=10)
    assert press("up", shown).place == Place(0, 0)
    assert press("page down,down", shown).place == Place(11, 2)
    assert press("end,down,page up", shown).place == Place(89, 89)
    assert press("end,s", shown).place == Place(0, 0)


@given(st.integers(0, 10**5))
def test_the_jobs_that_are_fetched_cover_the_tallest_screen(top):
    offset = question_of(Choices(place=Place(top, top))).offset
    assert offset <= top <= offset + 2 * MARGIN
    assert frame(sight(), Choices(), 80, 500).shown.height == MOST_ROWS


def test_q_is_a_letter_in_a_search_and_leaves_the_details_before_it_quits():
    shown = Shown(total=1, height=10, marked_job=7)
    assert press("/,q,s,x,backspace,enter", shown) == Choices(search="qs")
    assert press("/,q,enter,escape", shown) == Choices()
    assert press("enter", shown).job == 7
    assert press("enter,q", shown) == Choices()
    assert press("enter,q,q", shown) is None


def test_a_login_node_has_no_part_in_the_total_of_slots():
    seen = sight()
    seen.hosts["hosts"][1] = seen.hosts["hosts"][0] | {"state": "login"}
    assert any("3 of 4 in use" in line for line in texts(seen, Choices(), 100))
