"""RSL beside Debian's libglobus-rsl, and a job's description beside the real `condor_submit`."""

import ctypes
import random
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
from support.descriptions import essence, essences
from support.needs import lacking

from gridherd import classad
from gridherd.core.condor.completion import complete
from gridherd.core.condor.implied import Platform
from gridherd.dialects.gram import Context, GramError, describe, grammar, syntax, translate
from gridherd.dialects.gram.substitution import SUBSTITUTION, Scope
from gridherd.model.settings import SitePolicy

PEER = Path(__file__).parents[1] / "peers" / "htcondor"
OPERATORS = dict(enumerate(["=", "!=", ">", ">=", "<", "<=", None, "&", "|", "+"], 1))
WORDS = ["a", "B", "a_b", "/x/y", "é", "1+2", "a&b|", "a\\", "{,;}", '""', '"a b"', '"x""y"', "'it''s'"]
WORDS += ["'$(A)'", "^/a//b/", "^!'\"!", '"two\nlines"', "'(* no *)'"]
GAPS = ["", "", " ", " ", "\n", "\t", "(* c *)", "(**)"]
DAMAGE = [*"()()=&|+<>!#$\"'^*?~ a", "$(", "(*", "*)", "!=", "<="]


@cache
def globus(name, result=ctypes.c_void_p):
    try:
        function = getattr(ctypes.CDLL("libglobus_rsl.so.2"), f"globus_{name}")
    except OSError:
        lacking("libglobus-rsl2")
    function.restype = result
    return lambda *given: function(*(ctypes.c_void_p(x) if isinstance(x, int) else x for x in given))


def members(listed):
    while listed:
        yield globus("list_first")(listed)
        listed = globus("list_rest")(listed)


def their_values(sequence):
    return tuple(map(their_value, members(globus("rsl_value_sequence_get_value_list")(sequence))))


def their_value(value):
    def is_a(kind):
        return globus(f"rsl_value_is_{kind}", ctypes.c_int)(value)

    if is_a("literal"):
        return [globus("rsl_value_literal_get_string", ctypes.c_char_p)(value).decode()]
    if is_a("variable"):
        return [their_values(globus("rsl_value_variable_get_sequence")(value))]
    if is_a("sequence"):
        return their_values(value)
    left, right = (globus(f"rsl_value_concatenation_get_{side}")(value) for side in ("left", "right"))
    return their_value(left) + their_value(right)


def their_tree(spec):
    if globus("rsl_is_boolean", ctypes.c_int)(spec):
        operands = members(globus("rsl_boolean_get_operand_list")(spec))
        return OPERATORS[globus("rsl_boolean_get_operator", ctypes.c_int)(spec)], *map(their_tree, operands)
    return (
        globus("rsl_relation_get_attribute", ctypes.c_char_p)(spec).decode(),
        OPERATORS[globus("rsl_relation_get_operator", ctypes.c_int)(spec)],
        their_values(globus("rsl_relation_get_value_sequence")(spec)),
    )


def our_tree(node):
    match node:
        case syntax.Boolean():
            return node.operator, *map(our_tree, node.operands)
        case syntax.Relation():
            return node.name, node.operator, tuple(map(our_tree, node.values))
        case syntax.Joined():
            return list(map(our_tree, node.parts))
        case syntax.Literal():
            return node.text
    return tuple(map(our_tree, node[0]))


def theirs(text):
    return (spec := globus("rsl_parse")(text.encode())) and their_tree(spec)


def ours(text):
    try:
        return our_tree(grammar.parse(text))
    except GramError:
        return None


def some(dice, make, *arguments):
    return "".join(dice.choice(GAPS) + make(dice, *arguments) for _ in range(dice.randint(1, 3)))


def value(dice, depth):
    kind = dice.random() if depth else 1
    if kind < 0.15:
        return f"({some(dice, value, depth - 1)})"
    if kind < 0.2:
        return f"$({some(dice, value, depth - 1)})"
    if kind < 0.35:
        return dice.choice(WORDS) + dice.choice(["#", " # "]) + value(dice, 0)
    return dice.choice([*WORDS, *["$(A)", "$(B)", '$( "A" )'] * 3])


def request(dice, depth):
    if depth and dice.random() < 0.8:
        return dice.choice("&&|+") + some(dice, lambda dice: f"({request(dice, depth - 1)})")
    return dice.choice(WORDS) + dice.choice(["=", " = ", "!=", "<", "<=", ">", ">="]) + some(dice, value, 2)


def damaged(dice, text):
    at = dice.randrange(len(text))
    return text[:at] + dice.choice(["", *DAMAGE]) + text[at + dice.randint(0, 2) :]


def ends_in_what_globus_ignores(text, tree):
    try:
        grammar.parse(text)
    except GramError as error:
        line, column = error.place
        at = sum(len(each) + 1 for each in text.split("\n")[: line - 1]) + column - 1
        return text[at:].startswith((*"*?~!\"'^", "(*")) and ours(text[:at]) == tree
    return False


def test_both_parsers_give_the_same_tree_or_both_refuse():
    dice, differing, accepted = random.Random(9), [], 0
    for _ in range(4000):
        text = request(dice, 2)
        text = damaged(dice, text) if dice.random() < 0.6 else text
        # Globus would lose a quotation that ends the text.
        text += next(blank for blank in " \t\n" if f"^{blank}" not in text)
        tree = theirs(text)
        accepted += tree is not None
        if ours(text) != tree and not ends_in_what_globus_ignores(text, tree):
            differing.append(text)
    assert [(text, theirs(text), ours(text)) for text in sorted(differing, key=len)[:12]] == []
    assert 1200 < accepted < 3200


def substituted(text):
    scope, found = Scope({}), []
    try:
        for relation in grammar.parse(text).operands:
            if relation.key == SUBSTITUTION:
                scope.define(relation)
            else:
                found.append(scope.items(relation.values))
    except GramError:
        return None
    return found


def substituted_by_globus(text):
    def items(values):
        return tuple(each[0] if isinstance(each, list) else items(each) for each in values)

    table = ctypes.c_void_p()
    globus("symboltable_init")(ctypes.byref(table), *(string_function(name) for name in ("hash", "keyeq")))
    globus("symboltable_create_scope")(ctypes.byref(table))
    if not (spec := globus("rsl_parse")(text.encode())):
        return None
    if globus("rsl_eval", ctypes.c_int)(spec, ctypes.byref(table)):
        return None
    return [items(values) for name, _, values in their_tree(spec)[1:] if name == "x"]


def string_function(name):
    return getattr(ctypes.CDLL("libglobus_rsl.so.2"), f"globus_hashtable_string_{name}")


def test_both_substitute_alike():
    def relation(dice):
        pairs = some(dice, lambda dice: f"({dice.choice('ABa')} {value(dice, dice.random() < 0.1)})")
        return dice.choice([f"(rsl_substitution={pairs})", f"(x={some(dice, value, 2)})"])

    dice = random.Random(9)
    texts = [f"&(rsl_substitution=(A 'a a')){some(dice, relation)}" for _ in range(1500)]
    results = [(text, substituted_by_globus(text), substituted(text)) for text in sorted(texts, key=len)]
    assert [result for result in results if result[1] != result[2]][:8] == []
    assert 250 < sum(result[1] is None for result in results) < 1250


@pytest.mark.parametrize("text", ["&(a=b) * junk", '&(a=b) "open', "&(a=b) (* open"])
def test_only_globus_ignores_junk_after_a_request(text):
    assert (theirs(text), ours(text)) == (theirs("&(a=b)"), None)


def test_only_globus_loses_a_quotation_at_the_very_end():
    assert (theirs('a=b "c"'), ours('a=b "c"')) == (theirs("a=b"), theirs("a=b c"))


def test_only_globus_refuses_the_line_ends_of_windows():
    assert (theirs("&(a=b)\r\n(c=d)\r\n"), ours("&(a=b)\r\n(c=d)\r\n")) == (None, theirs("&(a=b)(c=d)"))


REQUESTS = [
    """&(executable=/bin/echo)(arguments="two words" "it's" 'a "b"' "" '$(X) $ENV(HOME)' '#')
     (environment=(LIST "x;y")(Q '"'))(stdin=/etc/passwd)(stdout="an output")(project=p17)""",
    """&(executable=/bin/echo)(arguments="two\nlines" 'end\\' '$$')(count=3)(stdout=out)(stderr=out)
     (xcount=2)(min_memory=10)(max_memory=20)(max_time=5)(max_cpu_time=3)(condor_os=LINUX FREEBSD)
     (condorsubmit=(should_transfer_files YES)(request_disk 1G))""",
    "&(executable=/bin/echo)(job_type=mpi)(count=4)(stdout=out)",
]


def test_the_real_condor_submit_makes_the_same_job_of_a_description(tmp_path):
    site = SitePolicy(
        "site", mpi_script="/bin/sh", allowed_overrides=("should_transfer_files", "request_disk")
    )
    context = Context("alice", str(tmp_path), str(tmp_path), "1")
    jobs = [complete(translate(rsl, context, site).spec.ads, Platform("X86_64", "here")) for rsl in REQUESTS]
    for number, ads in enumerate(jobs):
        (tmp_path / f"{number}.sub").write_text(describe(ads))
    script = "for n in 0 1 2; do condor_submit $n.sub hold=true && condor_q -long $((n + 1)) >$n.ads; done"
    done = subprocess.run(
        [PEER, "--", "sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    if done.returncode == 125:
        lacking("HTCondor")
    assert done.returncode == 0, done.stderr
    for number, ads in enumerate(jobs):
        real = [
            dict(re.findall(r"(\w+) = (.*)", ad))
            for ad in (tmp_path / f"{number}.ads").read_text().split("\n\n")
        ]
        real = [
            {name.lower(): classad.parse(text, old=True) for name, text in ad.items()} for ad in real if ad
        ]
        assert [essence(ad.get) for ad in real] == essences(ads)
