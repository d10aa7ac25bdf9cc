from math import inf

import pytest
from support.classads import check_deadlines

from gridherd.classad import next_check, parse

NOW = 1_700_000_000.5
QUEUED = 1_700_000_000
JOB = {
    "qdate": QUEUED,
    "jobstatus": 1,
    "hours": 2,
    "age": parse("time() - QDate"),
    "odd": parse("Age % 2 == 1"),
}


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("time() - QDate > 3600", 3601),
        ("time() - QDate >= 3600", 3600),
        ("time() == QDate + 86400 * 365", 86400 * 365),
        ("(CurrentTime - QDate) / 60 >= 90", 5400),
        ("Age / 60 / 60 > Hours", 10800),
        ("Age / 3600.0 > 1.5", 5401),
        ("floor(Age / 86400.0) >= 7", 604800),
        ("!(QDate + 100 > time())", 100),
        ("Age > 100 && Age < 50 || Age > 500", 501),
        ("Age > 10 && Age > 20 && Age > 3000", 3001),
        ("JobStatus == 1 ? Age > 70 : Age > 5", 71),
        ("ifThenElse(Age < 100, false, Age > 200)", 201),
        ("Age > (Limit ?: 300)", 301),
        ("(Age > 100 && Limit) ?: true", 101),
        ("Age > max({Hours, 5}) * 3600", 18001),
        ("Age > 1.5 * (Age - 600) == false", 1800),
        ("Age > 7200 && Odd", 7201),
        ("Age > 10 || Age % 100 == 99", 11),
    ],
)
def test_a_linear_comparison_is_solved_to_the_second(text, seconds):
    assert next_check(parse(text), JOB, now=NOW) == QUEUED + seconds


@pytest.mark.parametrize(
    "text",
    [
        "false",
        "JobStatus == 2 && Age > 5",
        "Age > 5 && JobStatus == 2",
        "Odd && JobStatus == 2",
        "JobStatus == 2 ? Odd : false",
        "time() - Absent > 5",
        "Age < 0",
        "Age - Age > 0",
        'Age > "5"',
        'eval("JobStatus") == 2',
    ],
)
def test_what_time_cannot_make_true_is_never_checked(text):
    assert next_check(parse(text), JOB, now=NOW) == inf


@pytest.mark.parametrize(
    "text",
    [
        "Odd",
        "Age * Age > 9999",
        'formatTime() == ""',
        'eval("Age") > 5000',
        "random() > 1",
        "Odd || Age > 99",
    ],
)
def test_other_uses_of_time_are_checked_each_minute(text):
    assert next_check(parse(text), JOB, now=NOW) == NOW + 60


@pytest.mark.parametrize("text", ["true", "1", "Age >= 0", "JobStatus"])
def test_what_holds_is_due_now(text):
    assert next_check(parse(text), JOB, now=NOW) == NOW


def test_no_answer_is_later_than_stepping_the_clock_finds_and_nearly_all_are_exact():
    assert check_deadlines(seed=1, count=250) > 0.95
