"""Random ClassAd expressions, checked against HTCondor's own library and against a stepped clock."""

import os
import random
import time
from contextlib import contextmanager
from math import inf, nan
from unittest import mock

import classad2
import htcondor2  # noqa: F401  Importing it registers the functions of string lists.

from gridherd.classad import ERROR, UNDEFINED, AbsTime, Ad, RelTime, next_check, parse, reach, unparse
from gridherd.classad.functions.registry import BUILTINS
from gridherd.classad.operators import BINARY
from gridherd.classad.writing import Style, write_value

INTEGERS = ["0", "1", "2", "3", "7", "-1", "-5", "64", "100", "86461"]
EXTREMES = ["9223372036854775807", "-9223372036854775808", "1e308", "-1e308", "-0.0"]
REALS = ["0.0", "0.5", "1.0", "2.5", "-1.5", "3.5", "1e-3", "1e15"]
WORDS = ["", "a", "A", "b", "ab", "Abc", "_", "true", "12", "1.5x", " 7", "a@b@c", "x'y"]
STRING_LISTS = ["", ",", "a", "A", "a,b", "b, a ,c", " a ;; b", "a b\\tc", "1,2", "1.5 2", ",,a,,", "3;4"]
VERSIONS = [
    "1",
    "1.9",
    "1.10",
    "1.09",
    "1.010",
    "1.0",
    "1.00",
    "1.01a",
    "a1",
    "a",
    "",
    "10",
    "9b",
    "0",
    "001",
]
SETTINGS = ["", "a=1", "b=2 a=3", "a='x y'", "a=1;b=2 3", "a=''''", "a", "=1", "a='", "a= ;; b=", "'' x"]
PATTERNS = [
    *["a", "^a", "b$", "(a)(b)?", "[A-C]+", "a|b", "^(?!a).", ".", "a{2}", "a{e}", "(?i)ab", "a b"],
    *[r"\\d+", r"(a)\\1", "[[:upper:]]", r"\\Q.\\E", r"c\\Z", r"c\\z", r"\\h", "(?<n>a)", r"\\x{61}", "a++b"],
]
SUBJECTS = ["", "a", "aab", "Abc", "abc\\n", "b\\na", "1.5 x", "a{e}", "a b"]
OPERATORS = "|| && | ^ & == != is isnt =?= =!= < <= > >= << >> >>> + - * / % ?:".split()
ODD = ["undefined", "error", "true", "false", "Missing"]

MY = '[I = 3; R = 2.5; S = "Abc"; B = true; E = I + R; L = {1, I}; N = [p = I; q = p + 1]; Both = 1; Far = T]'
TARGET = '[T = 5; U = "abc"; V = TARGET.I + T; W = Both; Both = 2; X = I; M = [p = T]; Requirements = true]'
NAMES = 'I R S B E MY.I my.s N.q N.I N.none L[1] N["P"]'.split()
MATCH_NAMES = [*NAMES, *"T U V W X Far Both MY.Both TARGET.Both MY.T TARGET.I other.T M.p TARGET.M.T".split()]

SMALL = ["0", "1", "2", "3", "7", *REALS[:-1]]
TIMES = ["absTime(86461)", "absTime(1700000000,3600)", "relTime(90061.5)", "relTime(-65)"]
LITERALS = {"I": INTEGERS, "N": SMALL, "T": TIMES, "U": ["0", "5", "65", "3700", "86461", "1700000000"]}
STRINGS = {
    "S": WORDS,
    "C": STRING_LISTS,
    "D": [";", ",", " ", ", ", ""],
    "V": VERSIONS,
    "P": PATTERNS,
    "J": SUBJECTS,
    "R": ["", "x", r"<\\0>"],
    "O": ["", "i", "M", "s", "x", "g", "f", "fg"],
    "K": ["<", "<=", "==", "!=", ">", ">=", "is", "isnt", "=?=", "IS"],
    "F": ["%Y-%m-%d", "%H:%M:%S %j", "%c", "%a %b %%"],
    "W": ["I + 1", "(", "S", "1 / 0"],
    "E": SETTINGS,
}

# For each function, the kinds of its arguments. Those in lower case may be left out.
SIGNATURES = {
    **dict.fromkeys(
        "isUndefined isError isBoolean isInteger isReal isString isList isClassAd isAbsTime isRelTime int "
        "real bool string floor ceil ceiling round size toUpper toLower splitUserName splitSlotName "
        "debug".split(),
        "A",
    ),
    **dict.fromkeys("sum avg min max".split(), "M"),
    **dict.fromkeys("versioncmp versionLT versionLE versionGT versionGE versionEQ".split(), "VV"),
    **dict.fromkeys("stringListSize stringListSum stringListAvg stringListMin split".split(), "Cd"),
    **dict.fromkeys(
        "stringListMember stringListIMember stringListSubsetMatch stringListISubsetMatch "
        "stringListsIntersect".split(),
        "CCd",
    ),
    **dict.fromkeys("getYear getMonth getDayOfYear getDayOfMonth getDayOfWeek".split(), "T"),
    **dict.fromkeys("getDays getHours getMinutes getSeconds".split(), "T"),
    **dict.fromkeys("regexps replace replaceAll".split(), "PJRo"),
    "strcmp": "AA",
    "stricmp": "AA",
    "strcat": "aaa",
    "substr": "SIi",
    "join": "Sl",
    "pow": "NN",
    "member": "AL",
    "identicalMember": "AL",
    "anyCompare": "KLA",
    "allCompare": "KLA",
    "quantize": "NQ",
    "ifThenElse": "AAA",
    "version_in_range": "VVV",
    "regexp": "PJo",
    "regexpMember": "PLo",
    "stringList_regexpMember": "PCdo",
    "interval": "U",
    "formatTime": "UF",
    "eval": "W",
    "userMap": "SSss",
    "argsToList": "Ei",
    "listToArgs": "Li",
    "envV1ToV2": "E",
    "mergeEnvironment": "ee",
}


class Expressions:
    def __init__(self, seed, names=NAMES):
        self.random = random.Random(seed)
        self.names = names

    def pick(self, *options):
        return self.random.choice(self.random.choice(options))

    def scalar(self):
        return self.pick(INTEGERS, INTEGERS, REALS, ODD, self.names, [f'"{word}"' for word in WORDS])

    def time(self):
        return self.pick(TIMES)

    def list_of(self, item):
        return "{" + ",".join(item() for _ in range(self.random.randrange(4))) + "}"

    def operation(self, depth=3):
        def part():
            return self.operation(depth - 1)

        roll = self.random.random()
        if not depth or roll < 0.1:
            return self.pick([self.scalar] * 12 + [self.time, lambda: self.pick(EXTREMES)])()
        if roll < 0.2:
            return f"({self.pick('-+!~')}({part()}))"
        if roll < 0.3:
            return f"({part()} ? {part()} : {part()})"
        text = f"{part()} {self.pick(OPERATORS, ['&&', '||', '+', '==', '<'])} {part()}"
        return f"({text})" if roll < 0.7 else text

    def argument(self, kind):
        if self.random.random() < 0.1:
            return self.pick(ODD, ["1", '"a"'])
        match kind:
            case "A":
                return self.pick([self.scalar] * 6 + [self.time, lambda: "{1,2}"])()
            case "Q":
                return self.pick([self.pick(SMALL), self.list_of(lambda: self.pick(SMALL))])
            case "M":
                return self.list_of(lambda: self.pick(INTEGERS, INTEGERS, REALS, ODD))
            case "L":
                return self.list_of(self.scalar)
        return f'"{self.pick(STRINGS[kind])}"' if kind in STRINGS else self.pick(LITERALS[kind])

    def call(self, name):
        arguments = []
        for kind in SIGNATURES[name]:
            if kind.islower() and self.random.random() < 0.4:
                break
            arguments.append(self.argument(kind.upper()))
        return f"{name}({','.join(arguments)})"


def ad(text):
    return parse(text).evaluate(now=0)


@contextmanager
def in_zone(zone):
    try:
        with mock.patch.dict(os.environ, TZ=zone):
            time.tzset()
            yield
    finally:
        time.tzset()


@in_zone("UTC")
def disagreements(texts, as_written=True):
    """Where the value, or the text written back, is not HTCondor's."""
    theirs, ours, differences = classad2.ClassAd(MY), ad(MY), []
    for text in texts:
        expr, tree = parse(text), classad2.ExprTree(text)
        assert parse(expr.text).text == expr.text
        wanted = repr(tree), repr(tree.simplify(theirs))
        found = write_value(expr, Style.SCIENTIFIC), write_value(expr.evaluate(ours, now=0), Style.SCIENTIFIC)
        if found[1] != wanted[1] or (as_written and found[0] != wanted[0]):
            differences.append((text, wanted, found))
    return differences


def operations(seed, count):
    source = Expressions(seed)
    return (source.operation() for _ in range(count))


def calls(seed, count_each):
    source = Expressions(seed)
    return (source.call(name) for name in SIGNATURES for _ in range(count_each))


class Recorder:
    def __init__(self, attributes):
        self.attributes = attributes
        self.asked = set()

    def get(self, name):
        self.asked.add(name)
        return self.attributes.get(name)


def check_matches(seed, count):
    """The two ads see each other as HTCondor's do, and `reach` foresees what is looked up."""
    source = Expressions(seed, MATCH_NAMES)
    job, host, our_job, our_host = classad2.ClassAd(MY), classad2.ClassAd(TARGET), ad(MY), ad(TARGET)
    for _ in range(count):
        text = f"{source.pick(MATCH_NAMES)} {source.pick(['+', '<', '?:', '||'])} ({source.operation(1)})"
        expr = parse(text)
        value = unparse(parse(f"string({text})").evaluate(our_job, our_host, now=0))
        job["Requirements"] = classad2.ExprTree(f"string({text}) is {value}")
        assert host.symmetricMatch(job), (text, value)

        my, target, reached = Recorder(our_job), Recorder({}), reach(expr, our_job)
        expr.evaluate(my, target, now=0)
        assert my.asked <= reached.own, text
        assert target.asked <= reached.target, text


def check_extremes(seed, count_each):
    numbers = [0, -1, 2**63 - 1, -(2**63), 1e308, 5e-324, inf, -inf, nan, True]
    texts = [
        "",
        "\0",
        "\ud800",
        "\udcff",
        "%",
        "%9999Y",
        "(",
        "9" * 5000,
        "0x1p9999",
        "0000-00-00",
        "9999-12-31",
    ]
    times = [AbsTime(2**63 - 1, 2**63 - 1), AbsTime(-(2**63)), RelTime(nan), RelTime(-inf)]
    singles = [*numbers, *texts, *times, UNDEFINED, ERROR, Ad({}), (), tuple(numbers), tuple(texts)]
    calls = [f"{name}({','.join('abcd'[:count])})" for name in BUILTINS for count in range(1, 5)]
    sums = [f"a {sign} b" for sign in BINARY] + [f"(time() {sign} a) < b" for sign in BINARY]
    generator = random.Random(seed)
    for expression in map(parse, calls + sums):
        for _ in range(count_each):
            my = dict(zip("abcd", generator.choices(generator.choice([singles, texts]), k=4), strict=True))
            assert unparse(expression.evaluate(my, now=1e9))
            assert next_check(expression, my, now=1e9) >= 1e9


START = 1_700_000_000
SPAN = 150


class Policies(Expressions):
    """Conditions that are linear in time, most of which turn within SPAN seconds of START."""

    def amount(self, depth):
        if not depth:
            return self.pick(["(time() - QDate)", "(CurrentTime - Entered)", "(Due - time())", "Age"])
        inner, factor = self.amount(depth - 1), self.pick(["2", "3", "7", "60", "-4", "0.1", "2.5", "0"])
        return self.pick(
            [
                lambda: inner,
                lambda: f"({inner} {self.pick('+-*/')} {factor})",
                lambda: f"({inner} / {factor})",
                lambda: f"({factor} {self.pick('+-*')} {inner})",
                lambda: f"({inner} {self.pick('+-')} {self.amount(depth - 1)})",
                lambda: f"{self.pick(['-', 'int', 'real', 'floor', 'ceiling', 'round'])}({inner})",
                lambda: f"ifThenElse({self.condition(depth - 1)}, {inner}, {self.pick(INTEGERS, ODD)})",
                lambda: f"(({inner} + {self.pick(['Missing', '1'])}) ?: {self.amount(depth - 1)})",
            ]
        )()

    def condition(self, depth=2):
        def part():
            return self.condition(depth - 1)

        roll = self.random.random()
        if roll < 0.1:
            return self.pick(["Status == 1", "Status == 2", "Old", "Loop"], ODD, [self.amount(0)])
        if not depth or roll < 0.5:
            sign = self.pick(["<", "<=", ">", ">=", "==", "!=", "is", "isnt"])
            limit = self.pick(
                [str(self.random.randrange(-40, 120))], INTEGERS, ["20.5", "Missing", self.amount(0)]
            )
            return f"{self.amount(depth)} {sign} {limit}"
        if roll < 0.8:
            return (
                "(" + self.pick([" && ", " || "]).join(part() for _ in range(self.random.randint(2, 3))) + ")"
            )
        if roll < 0.85:
            return f"(({part()}) ?: ({part()}))"
        return f"!({part()})" if roll < 0.92 else f"({part()} ? {part()} : {part()})"


def check_deadlines(seed, count):
    """No answer is later than trying each second finds. Returns the share that are exact."""
    source = Policies(seed)
    job = {"qdate": START - 10, "entered": START + 20, "due": START + 70, "status": 1}
    job |= {"age": parse("time() - QDate"), "old": parse("Age > 50"), "loop": parse("Loop || Old")}
    exact = []
    for _ in range(count):
        expr = parse(source.condition())
        first = next((now for now in range(START, START + SPAN) if expr.holds(job, now=now)), None)
        answer = next_check(expr, job, now=START)
        if first is None:
            assert answer > START, expr
            continue
        assert answer <= first, expr
        assert (answer == START) == (first == START), expr
        if first > START:
            exact.append(answer == first)
    return sum(exact) / len(exact)
