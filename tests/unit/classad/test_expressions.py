import random
import re
import subprocess
import sys
from itertools import product
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from support.classads import ad

from gridherd.classad import (
    ERROR,
    UNDEFINED,
    AbsTime,
    Ad,
    BadExpression,
    Reach,
    RelTime,
    is_name,
    parse,
    quote,
    reach,
    to_json,
    to_xml,
    unparse,
)
from gridherd.classad.parser import parse_tree
from gridherd.cli.main import gridherd

AWKWARD = "a\"'\\\n\0\x7f01é\u2028\udcc3\udca9\udce2\udcff\ud800"


def test_any_string_survives_quoting():
    for characters in product(AWKWARD, repeat=3):
        text = "".join(characters)
        assert parse(quote(text)).constant == text


def test_stray_bytes_are_quoted_as_ascii():
    assert quote("é\udcff") == '"é\\377"'


@pytest.mark.parametrize(
    "value",
    [
        0.1 + 0.2,
        1e22,
        5e-324,
        -(2**63),
        True,
        ERROR,
        (1, ("a",), ()),
        AbsTime(5, -3600),
        RelTime(1.5),
        float("inf"),
    ],
)
def test_a_value_is_read_back_as_written(value):
    assert parse(unparse(value)).evaluate(now=0) == value


def test_any_text_is_refused_or_read_back_as_written():
    signs = "a MY . ( ) [ ] { } , ; = ? : - ! + * < is 1 0 2.5 e \" ' \\ /* */ // true é f( .5 1e3".split()
    generator, accepted = random.Random(1), 0
    for _ in range(6000):
        text = generator.choice(["", " "]).join(generator.choices(signs, k=generator.randint(1, 6)))
        try:
            expr = parse(text)
        except BadExpression:
            continue
        accepted += 1
        again = parse(expr.text)
        assert again == expr, text
        assert unparse(again.evaluate(now=0)) == unparse(expr.evaluate(now=0)), text
    assert accepted > 200


@pytest.mark.parametrize("text", ["0", "-7", "1.50", "-0.5", "007.5", '""', '"a b"', "true", "9" * 18])
def test_the_short_cut_for_literals_agrees_with_the_parser(text):
    wanted = parse_tree(text).value
    assert (type(parse(text).constant), parse(text).constant) == (type(wanted), wanted)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "the expression is empty"),
        ("a &&", "expected a value at the end"),
        ("(a || b", "expected ')' at the end"),
        ("Arch = 1", "expected '==', not '=', at character 6 ('= 1')"),
        ("2 GB", "expected an operator at character 3 ('GB')"),
        ("1.e3", "expected an operator at character 2"),
        ('a == "b', "nothing closes the string at character 6"),
        ('"', "nothing closes the string at character 1"),
        ("a /* b", "nothing closes the comment at character 3"),
        ("a == “b”", "expected a value at character 6"),
        ("{1,}", "expected a value at character 4"),
        ("[a = 1 b = 2]", "expected ';' or ']' at character 8"),
        ("MY.true", "expected a name, not a keyword, at character 4"),
        ("010", "an integer cannot begin with 0"),
        ("²", "expected a value"),
        ("9223372036854775808", "the integer does not fit in 64 bits"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(BadExpression, match=re.escape(message)):
        parse(text)


def test_expressions_are_equal_if_written_alike():
    assert {parse("a+1"), parse(" a + 1\r\n")} == {parse("a + 1")}
    assert len({parse("1"), parse("1.0"), parse("true"), parse("(1)")}) == 4


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("true", True),
        ("2", True),
        ("0.5", True),
        ("0", False),
        ("x", False),
        ("1/0", False),
        ('"true"', False),
    ],
)
def test_what_holds(text, holds):
    assert parse(text).holds(now=0) is holds


def test_plain_values_serve_as_attributes():
    my = {"no": False, "gpus": (Ad({"Memory": 8}), Ad({"Memory": parse("2 * Base")})), "base": 20}
    assert parse("{No, Gpus.Memory, countMatches(Memory > 10, Gpus)}").evaluate(my, now=0) == (
        False,
        (8, 40),
        1,
    )


def test_an_ad_from_one_evaluation_sees_the_clock_of_the_next():
    assert parse("Kept.t").evaluate({"kept": ad("[t = time()]")}, now=7) == 7


def test_clauses_are_found_through_brackets():
    clauses = parse("((a > 1) && (b || c && d)) && (e && f)").clauses
    assert [clause.text for clause in clauses] == ["a > 1", "b || c && d", "e", "f"]
    assert parse("a || b").clauses == (parse("a || b"),)


def test_references_leave_out_what_a_nested_ad_defines():
    found = parse("Memory + MY.Disk + TARGET.Cpus + [x = 1; y = x + Z].y").references
    assert found == {("", "memory"), ("my", "disk"), ("target", "cpus"), ("", "z")}


@pytest.mark.parametrize(
    ("text", "traits"),
    [
        ("a + formatTime(0)", []),
        ("MY.CurrentTime", ["reads_clock"]),
        ("formatTime()", ["reads_clock"]),
        ("random(5) + TIME()", ["reads_clock", "is_random"]),
        ("eval(a)", ["opaque"]),
        ("TARGET[a]", ["opaque"]),
    ],
)
def test_traits(text, traits):
    assert [name for name in ("reads_clock", "is_random", "opaque") if getattr(parse(text), name)] == traits


def test_reach_follows_references_through_the_own_ad():
    job = ad("[Need = Base * 2 + Need + time(); Base = 5; Unused = random()]")
    assert reach(parse("Memory >= Need && TARGET.Base && MY.Absent"), job) == Reach(
        own={"memory", "need", "base", "absent"},
        target={"memory", "base"},
        reads_clock=True,
        is_random=False,
        opaque=False,
    )


def test_xml_is_as_condor_q_prints_it():
    assert to_xml(parse(r'{1, 2.0, "a<&\"\\", A < 1, true, undefined, error, [x = 1]}')) == (
        r'<l><i>1</i><r>2.000000000000000E+00</r><s>a&lt;&amp;"\\</s><e>A &lt; 1</e><b v="t"/><un/><er/>'
        '<c><a n="x"><i>1</i></a></c></l>'
    )
    assert to_xml(AbsTime(0)) == "<at>1970-01-01T00:00:00-00:00</at>"


def test_xml_is_well_formed_whatever_the_text():
    element = ElementTree.fromstring(to_xml(Ad({AWKWARD: AWKWARD + "\uffff]]>"})))
    assert element.find("a/s").text.endswith("]]>")


def test_json_of_values():
    assert to_json((1, UNDEFINED, ERROR, Ad({"A": 1.5}))) == [1, None, "/Expr(error)/", {"A": 1.5}]


def test_names():
    assert list(filter(is_name, ["a_1", "_", "1a", "a.b", "é", "", "TRUE", "isnt", "a\n"])) == ["a_1", "_"]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("pow(3, 39)", 3**39),
        ('stringListMax("-1,-2")', -1),
        ('replaceAll("x*", "ab", "-")', "-a-b-"),
        ('regexps("(a)|(b)", "a", "\\\\1\\\\2")', "a"),
        ('regexpMember("(", {"a"})', ERROR),
        ('int(absTime(strcat("1970-01-02", "Z")))', 86400),
        ('relTime(strcat("1h", "2m"))', 3720.0),
        ('userHome("root")', UNDEFINED),
        ("[a = 1; b = string({a})].b", "{ 1 }"),
        ("[r = random(); same = r == r].same", True),
        ("size(MY)", 0),
        (r'regexp("(a)\\g{-1}", "aa")', ERROR),
    ],
)
def test_documented_differences_from_htcondor(text, wanted):
    assert parse(text).evaluate(now=0) == wanted


def test_parsing_and_writing_load_neither_the_functions_nor_regex():
    program = "import sys, gridherd.classad as c; c.parse('regexp(a, b)').text; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"regex", "gridherd.classad.functions"} & set(loaded)


def test_eval_prints_a_value_a_line():
    texts = ["-7 / 2", "-h", "--1", "-1", 'strcat("é\\n", 1)', "{1, 2.5}", "1 / 0", "time() > 0"]
    result = CliRunner().invoke(gridherd, ["eval", *texts])
    assert result.output.splitlines() == [
        "-3",
        "undefined",
        "1",
        "-1",
        '"é\\n1"',
        "{ 1,2.5 }",
        "error",
        "true",
    ]


def test_eval_prints_nothing_if_an_expression_is_wrong():
    result = CliRunner().invoke(gridherd, ["eval", "1", "2 +"])
    assert (result.output, str(result.exception)) == ("", "expression 2: expected a value at the end")
