"""What is long works, and what runs away is stopped."""

import pytest
from support.classads import check_extremes

from gridherd.classad import ERROR, UNDEFINED, BadExpression, expr, next_check, parse, reach, to_json, to_xml
from gridherd.classad.limits import MAX_LENGTH, MAX_NESTING, MAX_TOKENS

TERMS = range(10_000)
NESTINGS = [
    ("(", ")"),
    ("{", "}"),
    ("-", ""),
    ("int(", ")"),
    ("(1 + ", ")"),
    ("1 ? ", " : 0"),
    ("{7}[0 * ", "]"),
]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (" || ".join(f'Machine == "n{term}"' for term in TERMS), True),
        (" + ".join("1" for _ in TERMS), 10_000),
        ("".join(f"0 ? {term} : " for term in TERMS) + "-1", -1),
        ("member(Machine, {" + ",".join(f'"n{term}"' for term in TERMS) + "})", True),
    ],
    ids=["or", "sum", "choice", "list"],
)
def test_ten_thousand_terms_work_even_through_a_reference(text, wanted):
    long = parse(text)
    assert parse("Long").evaluate({"long": long}, {"machine": "N9999"}, now=0) == wanted
    assert long.text.replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(("opening", "closing"), [*NESTINGS, ("[a = ", "]")])
def test_the_deepest_nesting_that_is_accepted_works_everywhere(opening, closing):
    def nested(depth):
        return parse(opening * depth + "time()" + closing * depth)

    levels_each = 2 if "[" in opening else 1
    deepest = nested(MAX_NESTING // levels_each - 1)
    assert deepest.evaluate(now=5) is not ERROR
    assert parse(deepest.text) == deepest
    assert "time()" in str(to_json(deepest))
    assert "time()" in to_xml(deepest)
    assert next_check(deepest, {}, now=0) >= 0
    with pytest.raises(BadExpression, match="nested more than 200 deep"):
        nested(2000)


def test_too_much_text_is_refused():
    with pytest.raises(BadExpression, match="longer than"):
        parse('"' + "a" * MAX_LENGTH + '"')
    with pytest.raises(BadExpression, match="more than 150,000 words"):
        parse("1+" * MAX_TOKENS + "1")


def doubling(first, step, count=60):
    return {"a0": parse(first)} | {f"a{n + 1}": parse(step.format(f"a{n}")) for n in range(count)}


def test_an_attribute_is_evaluated_once_however_often_it_is_named():
    my = doubling("time()", "{0} + {0}")
    assert parse("a60").evaluate(my, now=1) == 2**60
    assert len(reach(parse("a60"), my).own) == 61


@pytest.mark.parametrize(
    ("first", "step"),
    [
        ('"ab"', "strcat({0}, {0})"),
        ('"ab"', "{{{0}, {0}}}"),
        ('"ab"', 'replaceAll("a", {0}, "aaaaaaaa")'),
        ('"a,b"', "join({0}, split({0}))"),
        ('"%c"', 'strcat(formatTime(0, {0}), "%c", {0})'),
    ],
)
def test_values_cannot_grow_without_bound(first, step):
    assert parse("isError(a60)").evaluate(doubling(first, step), now=0) is ERROR


def test_long_chains_of_references_end_in_an_error():
    my = doubling("1", "{0} + 1", count=1000)
    assert parse("a100").evaluate(my, now=0) == 101
    assert parse("a1000").evaluate(my, now=0) is ERROR


def test_cycles_end():
    job, host = {"a": parse("TARGET.b + 1"), "text": "eval(text)"}, {"b": parse("TARGET.a")}
    assert parse("a").evaluate(job, host, now=0) is UNDEFINED
    assert parse("eval(text)").evaluate(job, now=0) is ERROR
    assert parse("[a = [b = a.b]].a.b").evaluate(now=0) is UNDEFINED
    assert parse("[f = countMatches(f, {[], []})].f").evaluate(now=0) is ERROR


@pytest.mark.parametrize(
    "pattern",
    [
        "(a|aa)+$",
        "((a{999}){999}){999}",
        "(?#[)((a{999}){999}){999}]",
        "(?x)((a{999}) {999}) #\n {999}",
        r"((a{999})\Q\E{999})\E{999}",
        "(?:" * 30 + "a" + ")+" * 30,
        "(" * 2000 + ")" * 2000,
        "a" * 20_000,
    ],
    ids=lambda pattern: pattern[:30],
)
def test_a_pattern_that_would_run_away_gives_an_error(pattern):
    assert parse("regexp(p, s)").evaluate({"p": pattern, "s": "a" * 90 + "b"}, now=0) is ERROR


def test_a_pattern_that_ran_out_of_time_still_serves_for_easy_subjects():
    search = parse('regexp("^(b|bb)+$", s)')
    assert search.evaluate({"s": "b" * 90 + "c"}, now=0) is ERROR
    assert search.evaluate({"s": "bbb"}, now=0) is True


def test_a_long_literal_pattern_matches():
    assert parse("regexp(s, s)").evaluate({"s": "a" * 8000}, now=0) is True


def test_the_cache_is_bounded_and_holds_no_literals(monkeypatch):
    monkeypatch.setattr(expr._Cache, "CHARACTERS", 1000)
    monkeypatch.setattr(expr, "_cache", expr._Cache())
    assert parse('"a\\n"').constant == "a\n"
    assert not expr._cache.entries
    for number in range(500):
        assert parse(f"a + {number}") is parse(f"a + {number}")
    assert len(expr._cache.entries) < 50


def test_no_function_or_operator_raises_whatever_it_is_given():
    check_extremes(seed=1, count_each=5)
