"""A short run of the comparisons with HTCondor's own library. tests/integration has the long one."""

import json

import classad2
import pytest
from support import classads

from gridherd.classad import parse, to_json
from gridherd.classad.functions.registry import BUILTINS, FORMS

WORKED = r"""
    X ?: 2 + 3 ## I ?: 2 + 3 ## -X ?: 2 ## I ? : 2 ## 1 -1 ## --1 ## 1 /* c */ + 2 ## 1; ## "a" "b"
    "\101\1\18\400\q" ## 'I' ## 'a b' ## .I ## self.I ## root.I ## MY["I"] ## N["I"] ## X.b ## I.b ## L[3]
    {[a=1],[a=2],3}.a ## [a=1;;b=2].b ## [a=b;b=a].a ## [I=2;b=MY.I].b ## [I=2;b=.I].b ## {1} is {1}
    nosuch(1) ## size() ## time(1) ## strcat(1;2) ## size("\303\251") ## "\303\251" == "\303\211"
    -9223372036854775808 / -1 ## 1.0 / 0 ## -1.0 / 0 ## 0.0 / 0 ## real("inf") ## int(" 0x10") ## pow(0,-1)
    absTime("2020-01-02T03:04:05+01:30") ## relTime("1+02:03:04") ## int(absTime(5,3600))
    splitTime(86461).Day ## splitTime(relTime(90061.5)).Seconds ## splitTime(absTime(0,3600)).Hours
    unparse(E) ## unparse(X) ## unparse(1) ## unresolved(E) ## unresolved(X) ## random(1)
    evalInEachContext(p + I,{N,[p=5]}) ## countMatches(p > 3,{N,[p=5],1}) ## countMatches(p,X)
    evalInEachContext(E,{[I=10]}) ## userHome("no such user","d") ## regexp("(","a")
    regexps("(a)","a","\\3") ## regexps("(b)(c)","abcd","\\2\\1") ## regexp("a #b\n c","ac","x")
"""


def test_operators():
    assert classads.disagreements(classads.operations(seed=1, count=600)) == []


def test_functions():
    assert classads.disagreements(classads.calls(seed=1, count_each=15)) == []


def test_worked_cases():
    texts = [text.strip() for line in WORKED.strip().splitlines() for text in line.split("##")]
    assert classads.disagreements(texts, as_written=False) == []


def test_two_ads_see_each_other():
    classads.check_matches(seed=1, count=200)


def test_every_function_is_compared():
    clocks = {"currenttime", "daytime", "timezoneoffset"}
    # HTCondor takes 0 for the greatest of negative numbers.
    wrong_there = {"stringlistmax"}
    compared = {name.lower() for name in classads.SIGNATURES} | clocks | wrong_there
    assert [
        name for name in [*BUILTINS, *FORMS] if name not in compared and f"{name}(" not in WORKED.lower()
    ] == []


@pytest.mark.parametrize(
    "text",
    [
        *["1.5", "1e20", "1e15", "1.0 / 3", "1e999", "-5", "(1)", "undefined", "error"],
        *[r'"a\\b\"c/é<&>"', '{1, "a", A + 1, 2.0}', "[x = 1; y = x + 1]", "a ?: b", "'a b'"],
        r'!A && -B < 1 && x is 3 && y isnt 2.5 && s == "a\\b\""',
    ],
)
def test_long_listings_and_json(text):
    theirs = classad2.ClassAd(f"[a = {text}]")
    assert f"a = {parse(text).old_text}\n" == theirs.printOld()
    assert to_json(parse(text)) == json.loads(theirs.printJson())["a"]


@pytest.mark.parametrize("text", [r'"a\b"', r'"a\"b"', r'"c:\"', r'"a\\"', r'strcat("\d", "\"", "\")")'])
def test_strings_of_submit_files(text):
    theirs = classad2.parseOne(f"a = {text}\n", classad2.ParserType.Old)
    assert parse(text, old=True).evaluate(now=0) == theirs.eval("a")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("time()", 1_700_000_000),
        ("string(currentTime())", "2023-11-14T17:13:20-05:00"),
        ("string(absTime())", "2023-11-14T17:13:20-05:00"),
        ("string(dayTime())", "17:13:20"),
        ("int(timeZoneOffset())", -18000),
        ("formatTime()", "Tue Nov 14 17:13:20 2023"),
        ('formatTime(1690000000, "%H %Z")', "00 EDT"),
        ('int(absTime("2023-11-14 17:13:20"))', 1_700_000_000),
    ],
)
def test_the_clock_is_the_one_given_and_the_zone_is_local(text, wanted):
    with classads.in_zone("EST5EDT,M3.2.0,M11.1.0"):
        assert parse(text).evaluate(now=1_700_000_000.9) == wanted
