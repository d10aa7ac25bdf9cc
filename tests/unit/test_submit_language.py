"""Lines, macros and `queue` statements. The expected values are real HTCondor's, unless a test says not."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.submit_files import Expanded

from gridherd.dialects.htcondor.submit import SubmitError, errors


@pytest.fixture(autouse=True)
def _in_a_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def said(text, lines="", **how):
    """What the text expands to in each proc."""
    return Expanded(f"description = <{text}>\n{lines}", **how).values("JobDescription")


DEFINITIONS = """
base = run
name = $(base)_$(late)
late = defined_later
list = a
list = $(list) b
fresh = $(fresh:none) yet
empty =
n = 3 * 4 + $(Process)
pick = red, green, blue
pointer = base
f = data/set1/sample.tar.gz
MY.Id = "$(ClusterId).$(ProcId)"
joined = strcat("x", 7)
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$(Cluster) $(ClusterId) $(Process) $(Step) $(Row) [$(Item)] $(JobId)", "31 31 0 0 0 [] 31.0"),
        ("$(NAME) | $(list) | $(fresh) | [$(unset)]", "run_defined_later | a b | none yet | []"),
        ("$(unset:fall back) $(unset:$(base)) $(empty:(x)y) $($(pointer))", "fall back run (x)y run"),
        (
            "$(DOLLAR)(base) $base $(date +%s) $(a-b) $FOO(x) $(base",
            "$(base) $base $(date +%s) $(a-b) $FOO(x) $(base",
        ),
        ("$$(OpSys) $$(NoSuch:$(base)) $$([1 + 1]) $$$(base)", "$$(OpSys) $$(NoSuch:run) $$([1 + 1]) $$run"),
        ("$ENV(COLOUR) $ENV(UNSET) $ENV(UNSET:grey)", "teal UNDEFINED grey"),
        ("$(n) | $INT(n) $INT(n,%04d) $INT(n,%lx) $INT(7.9) $INT(max({1,2}))", "3 * 4 + 0 | 12 0012 c 7 2"),
        ("$REAL(n) $REAL(n,%.2f) $REAL(1/3.0) $REAL(1e20)", "12 12.00 0.3333333333333333 1E+20"),
        ("$STRING(joined) $STRING(joined,%4s) $STRING(list) $EVAL(joined) $EVAL(1+2)", "x7   x7 a b x7 3"),
        ("$CHOICE(Process,pick) $CHOICE(1, a , b) $RANDOM_CHOICE(a) $RANDOM_INTEGER(4,6,5)", "red b a 4"),
        ("$SUBSTR(late,2,3) $SUBSTR(late,-5) $SUBSTR(late,1,-7) [$SUBSTR(late,99)]", "fin later efine []"),
        ("$Fn(f) $Fx(f) $Fnx(f) $Fxb(f) $Fqnx(f)", 'sample.tar .gz sample.tar.gz gz "sample.tar.gz"'),
        (
            "$Fp(f) $Fpb(f) $Fd(f) $Fdb(f) $Fdd(f) $Fdn(f)",
            "data/set1/ data/set1 set1/ set1 data/set1/ set1/sample.tar",
        ),
        ("$BASENAME(f) $BASENAME(f,.tar.gz) $DIRNAME(f) $F(MY.Id)", "sample.tar.gz sample data/set1/ 31.0"),
        ("$(SUBMIT_FILE) $(YEAR)-$(MONTH)-$(DAY) $(OPSYS) [$(Node)]", "job.sub 2026-03-04 LINUX []"),
    ],
)
def test_macros(text, expected):
    assert said(text, DEFINITIONS, environment={"COLOUR": "teal"}) == [f"<{expected}>"]


def test_random_values_differ_by_proc_and_use_but_not_by_try():
    text, lines = "$(r) $(r)", "r = $RANDOM_INTEGER(1, 1000000000)\nqueue 3"
    drawn = said(text, lines, seed="key")
    assert len({number for pair in drawn for number in pair.strip("<>").split()}) == 6
    assert drawn == said(text, lines, seed="key") != said(text, lines, seed="other")


def test_continued_lines_and_blocks():
    job = Expanded(
        '# a \\\nARGUMENTS  =  one \\\n  two \\ \n three # stays\nMY.T @=end\n strcat("x",\n"y")\n@end'
    )
    assert (job.values("Args"), job.texts("T")) == (["one two three # stays"], ['strcat("x","y")'])


def test_variables_lose_to_the_file_and_appended_lines_win():
    how = {"variables": {"a": "1", "b": "1", "c": "1"}, "appended": ["c = 3"], "queue": "2"}
    assert said("$(a)$(b)$(c)", "b = 2\nc = 2", **how) == ["<123>"] * 2


def test_each_queue_statement_sees_the_definitions_above_it():
    job = Expanded(
        "arguments = $(Process) $(Step)\nn = 2\nqueue\n+X = 1\narguments = $(arguments) !\nqueue $(n) * 1"
    )
    assert job.values("Args") == ["0 0", "1 0 !", "2 1 !"]
    assert job.texts("X") == [None, "1", "1"]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("", ["|||0 0"]),
        ("queue 0", []),
        ("Queue 2 in (x, y)", ["x|||0 0", "x|||0 1", "y|||1 0", "y|||1 1"]),
        ("queue a in p q,r", ["|p||0 0", "|q||1 0", "|r||2 0"]),
        ("queue in [1:5:2] (\ni0 i1 i2\ni3, i4, i5\n)", ["i1|||1 0", "i3|||3 0"]),
        ("queue in [-2:] (j0 j1 j2)", ["j1|||1 0", "j2|||2 0"]),
        ("queue a,b from rows.txt", ["|alpha|1, the rest|0 0", "|beta|two  spaces|1 0", "|#||2 0"]),
        ("queue from [:1] rows.txt", ["alpha, 1, the rest|||0 0"]),
        ("x = 5\nqueue a b from (\n  $(x) y z\n  # skipped\n\n  u , v\n)", ["|5|y z|0 0", "|u|v|1 0"]),
        ("queue a, b from (p q\x1fr, s)", ["|p q|r, s|0 0"]),
        ("queue a,b from table (\nb,a\n1 x,2\n)", ["|2|1 x|0 0"]),
        ("queue a from seq 7 8 |", ["|7||0 0", "|8||1 0"]),
        ("queue matching d/*.dat", ["d/a.dat|||0 0", "d/b.dat|||1 0", "d/sub.dat/|||2 0"]),
        ("queue a matching files [1:] d/*.dat", ["|d/b.dat||1 0"]),
        ("queue a matching dirs d/*", ["|d/sub.dat/||0 0"]),
        ("queue matching d/[b]* d/b.*", ["d/b.dat|||0 0"]),
        ("queue matching *.none", []),
    ],
)
def test_queue_forms(statement, expected):
    Path("rows.txt").write_text("alpha, 1, the rest\nbeta two  spaces\n#\n")
    Path("d/sub.dat").mkdir(parents=True)
    for name in "d/b.dat", "d/a.dat":
        Path(name).touch()
    assert said("$(Item)|$(a)|$(b)|$(ItemIndex) $(Step)", statement) == [f"<{text}>" for text in expected]


def test_a_queue_variable_may_be_a_command():
    job = Expanded("queue priority, MY.Tag, request_licence, arguments from (\n3 7 1 a b\n)")
    assert [job.values(name)[0] for name in ("JobPrio", "Tag", "Requestlicence", "Args")] == [3, 7, 1, "a b"]


def test_blank_lines_among_items_are_named_and_those_at_the_end_are_dropped():
    Path("rows.txt").write_bytes(b"\xef\xbb\xbfp 1\r\n\r\nq\r\n\r\n \r\n")
    job = Expanded("arguments = $(a)-$(b)\nqueue a,b from rows.txt")
    assert job.values("Args") == ["p-1", "-", "q-"]
    assert job.warnings == ["on Line 2 of rows.txt: a blank line is an item too, with empty values"]


def test_includes_and_conditions():
    Path("common.inc").write_text("from_include = yes\n")
    lines = """
        include : common.inc
        include ifexist : nosuch.inc
        include command : echo from_command = 42
        flag = false
        empty =
        if defined from_include
          a = defined
        else
          a = missing
        endif
        if $(flag)
          if true
            not even a line
          else
            queue 5
          endif
        elif version >= 8.0
          b = second
        else
          b = third
        endif
        if ! defined empty
          c = undefined
        endif
    """
    assert said("$(a) $(b) $(c) $(from_command)", lines) == ["<defined second undefined 42>"]


@pytest.mark.parametrize(
    "save", [lambda t: t.replace("\n", "\r\n"), lambda t: t.replace("\n", "\r"), "\ufeff".__add__]
)
def test_an_editor_changes_nothing(save):
    text = "arguments = a \\\n b\n+X @=e\n1\n@e\nqueue in (\nx\n)\n"
    assert Expanded(save(text)).ads == Expanded(text).ads


def doubling(first, times):
    return (
        f"m0 = {first}\n"
        + "".join(f"m{n + 1} = $(m{n})$(m{n})\n" for n in range(times))
        + f"rank = $(m{times})"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nthis is not a line", "Line 2 of job.sub: expected name = value"),
        ("a-b = 1", "Line 1 of job.sub: Illegal Identifier: <a-b>"),
        ("JOB A a.sub", "This is a DAG file"),
        ("queue lots", "Line 1 of job.sub: invalid Queue statement"),
        ("queue -1", "Queue count out of range"),
        ("queue in [::-1] (a b)", "step must be 1 or more"),
        ("\nqueue in (a b\nc", "Line 2 of job.sub: Reached end of file"),
        ("queue from nosuch", "can't open file nosuch: No such file or directory"),
        ("queue from nosuch |", "cannot run nosuch: No such file or directory"),
        ("include command : false", "it exited with status 1"),
        ("include : bad.inc", "Line 2 of bad.inc: stop here"),
        ("include : utf16.inc", "saved as UTF-16"),
        ("include : /dev/zero", "too large"),
        ("a = \0", "binary file"),
        ("a @=end\nb", "scanning for '@end'"),
        ("n = 3\nif $(n) > 2", r"Line 2 of job.sub: \$\(n\) > 2 is not a valid if condition because complex"),
        ("else", "else without matching if"),
        ("if true\nelse\nelif true", "Line 3 of job.sub: elif is not allowed after else"),
        ("n = abc\narguments = $INT(n)\nqueue", r"Line 2 of job.sub: \$INT\(\) macro: abc does not evaluate"),
        ("arguments = $INT(1,%s)", "not a valid format specifier"),
        ("arguments = $CHOICE(Process,a,b)\nqueue 3", "index 2 is out of range"),
        (
            "a = $(b)\nb = $(a)\nrank = $(a)",
            "Line 1 of job.sub: macros refer to each other in a circle: a -> b -> a",
        ),
        ("include : self.inc", "includes nest more than 20 deep"),
        ("include ifexist : none\n" * 201, "Line 201 of job.sub: more than 200 files"),
        ("queue 1000001", "at most 1,000,000 jobs"),
        ("rank = " + "$(a:" * 500 + ")" * 500, "nest more than 50 deep"),
        (doubling("x", 60), "nest more than 50 deep"),
        (doubling("x", 30), "longer than 1 MiB"),
        (doubling("$SUBSTR(Process,9)", 30), "uses macros more than 100,000 times"),
        ("a = x\n" + "a = $(a)$(a)\n" * 40, "Line 22 of job.sub: a value is longer than 1 MiB"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_mistakes_are_named_with_their_place(text, message):
    Path("bad.inc").write_text("where = here\nerror : stop $(where)")
    Path("self.inc").write_text("include : self.inc")
    Path("utf16.inc").write_text("a = 1", "utf-16")
    with pytest.raises(SubmitError, match=message):
        Expanded(text)


def test_the_whole_expansion_has_a_limit(monkeypatch):
    monkeypatch.setattr(errors, "MAX_TOTAL_CHARACTERS", 2**20)
    with pytest.raises(SubmitError, match="to describe"):
        Expanded(f"arguments = {'x' * 10_000} $(Process)\nqueue 1000")


PIECES = """
    $( ) ( $$( $INT( $REAL( $Fpn( $CHOICE( $SUBSTR( $EVAL( $STRING( $RANDOM_INTEGER( a b Process
    : , %d % 1 -1 1e999 " ' \\ [ ] = @= @ + é \udcff
    queue in matching if else endif defined ! arguments rank request_memory
""".split()


@given(
    st.lists(st.sampled_from([*PIECES, " ", " ", "\n", "\na = ", "\narguments = ", "\nqueue "]), max_size=14)
)
def test_any_text_gives_ads_or_a_message(pieces):
    try:
        ads = Expanded("".join(pieces)).ads
    except SubmitError as error:
        assert error.place, error
    else:
        assert all(len(column) == ads.count for column in ads.varying.values())


@given(
    st.lists(
        st.sampled_from(["$(Process)", "$(Step)", "$(v)", "$(x)", "$(no:$(v))", "$Fn(x)", "{0}"]), max_size=4
    )
)
def test_a_proc_of_many_is_the_same_as_one_written_out(pieces):
    rules = "x = $(v).$(Step)\n" + "".join(
        f"{name} = a{''.join(pieces)}\n" for name in ("arguments", "output", "log")
    )
    many = Expanded(rules + "queue 2 v in p q").ads
    for proc in range(4):
        one = Expanded(rules + f"Process = {proc}\nStep = {proc % 2}\nv = {'pq'[proc // 2]}").ads
        assert many.common | many.own(proc) == one.common
