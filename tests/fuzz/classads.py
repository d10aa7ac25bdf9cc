"""An expression is parsed in both syntaxes, written, read back, evaluated and solved for time."""

import json
from xml.etree import ElementTree

from gridherd.classad import BadExpression, next_check, parse, reach, to_json, to_xml, unparse
from gridherd.classad.functions.registry import BUILTINS, FORMS

NOW = 1_700_000_000.5
JOB = {"a": 7, "r": 2.5, "s": "one, two", "qdate": 1_700_000_000, "age": parse("time() - QDate")}
JOB |= {"l": parse('{1, "x", {2.0}, [a = 1]}'), "loop": parse("Loop + TARGET.Loop")}
HOST = {"memory": 4096, "name": "slot1@node1", "loop": parse("TARGET.Loop")}

SEEDS = [
    "A * -R + 7 % 2 << 1 >>> 2 ^ ~3 | 4 & 5 / 1e3",
    'MY.S =?= "x\\n\\101" "y" || !(TARGET.Memory >= 1024) && Missing isnt undefined ? L[2][0] : error',
    "[x = 1; 'y z' = [w = x; v = .A]; n = Missing ?: parent.x]['y z'].w",
    "floor((time() - QDate) / 3600.0) * 2 > max({A, R}) && ifThenElse(Age < 9, false, CurrentTime > 1)",
    'regexps("(?i)^(o[a-z]{1,3}|\\\\w+?)\\\\b, (?<n>t.*)$", S, "\\\\2 \\\\1", "gi")',
    'replaceAll("[[:alpha:]]\\\\Q.\\\\E(?=x)|\\\\x41", S, "-") == regexpMember("a+", {"aa"})',
    'formatTime(absTime("2026-01-02T03:04:05+01:00") + relTime("1+02:03:04.5"), "%Y %j %c %10s")',
    "{splitTime(absTime(9, 3600)), splitTime(relTime(-1.5)), interval(90061), timeZoneOffset()}",
    'strcat(substr(S, -3, 2), toUpper(S), join(",", split(S)), string(L), unparse(Age), eval("A + 1"))',
    '{quantize(A, {4, 8.5}), pow(2, 62), round(real("INF")), int("12x"), random(9), sum(L), avg({1, 2})}',
    '{stringListSum("1, 2.5"), stringListIMember("ONE", S, ", "), versioncmp("1.02", "1.2"), size(L)}',
    '{evalInEachContext(a + 1, {[a = 1]}), countMatches(a > 0, L), anyCompare("<", {1}, 2), member(1, L)}',
    '{envV1ToV2("A=1;B=2"), mergeEnvironment("A=1", "B=\'x y\'"), splitArgs("a b"), splitSlotName(Name)}',
]
WORDS = [f"{name}(" for name in (*BUILTINS, *FORMS)]
WORDS += "=?= =!= ?: >>> && || undefined error true MY. TARGET. Age Loop time() {} [] 1e308 1e-320".split()
WORDS += ["9223372036854775807", "-9223372036854775808", 'real("NaN")', 'real("-INF")', "\\377", "é", "٣"]


def accepts(text):
    return _accepts(text, old=False) | _accepts(text, old=True)


def _accepts(text, old):
    try:
        expr = parse(text, old=old)
    except BadExpression:
        return False
    # `--0` is written `-0`, which is read as `0`.
    assert parse(expr.text).text == expr.text or "-0" in expr.text
    assert expr.clauses and expr.old_text
    reach(expr, JOB)
    assert next_check(expr, JOB, now=NOW) >= NOW
    value = expr.evaluate(JOB, HOST, now=NOW)
    parse(unparse(value))
    for item in expr, value:
        unparse(item, old=True)
        json.dumps(to_json(item), allow_nan=False)
        ElementTree.fromstring(to_xml(item))
    return True
