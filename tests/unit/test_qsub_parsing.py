import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.dialects.gridengine.arguments import HelpWanted
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.options import OPTIONS
from gridherd.dialects.gridengine.script import interpreter
from gridherd.dialects.gridengine.submit import parse_qsub
from gridherd.model.invocation import FileContent, InputNeeded, Invocation
from gridherd.model.tasks import TaskRange

DIRECTIVES = """\
#!/bin/bash -e
#$ -N first -l h_rt=100,s_rt=50
#$ -v A=script,B=script
echo a command
#$ -N second   # it's a comment
#$
  #$ -A indented
#$-p -5
#% -N other
"""
DEFAULTS = {"cell": "-A cell -p -1 -j y", "home": "# mine\n\n-A home\n-p -2", "here": "-A cwd -cwd -N cwd"}


def parse(command_line, files=None, defaults=None, **environment):
    files = {"job.sh": "true\n", "d.sh": DIRECTIVES, **(files or {}), **(defaults or {})}
    invocation = Invocation(
        tuple(shlex.split(command_line) if isinstance(command_line, str) else command_line),
        directory="/work",
        environment=environment,
        files={path: FileContent(text) for path, text in files.items()},
        defaults=tuple(defaults or ()),
    )
    return parse_qsub(invocation, ["node1", "node2"], 1_800_000_000)


def test_directives_count_anywhere_but_not_when_indented():
    spec = parse("d.sh a -b").spec
    assert (spec.name, spec.priority, spec.account, spec.arguments) == ("second", -5, None, ("a", "-b"))


def test_the_command_line_beats_directives_and_lists_merge_by_name():
    spec = parse("-N cli -l h_rt=5 -v A=cli -q a -q b d.sh").spec
    assert spec.name == "cli"
    assert spec.request.resources == (("s_rt", "50"), ("h_rt", "5"))
    assert spec.request.queues == ("a", "b")
    assert spec.environment == {"TERM": "", "A": "cli", "B": "script"}


def test_directives_beat_default_files_of_which_the_nearest_wins():
    plain, directed = parse("job.sh", defaults=DEFAULTS).spec, parse("d.sh", defaults=DEFAULTS).spec
    assert (plain.account, plain.priority, plain.name, plain.merge_stderr) == ("cwd", -2, "cwd", True)
    assert (directed.account, directed.priority, directed.name) == ("cwd", -5, "second")


def test_clear_forgets_all_that_is_weaker_or_earlier():
    spec = parse("-r y -clear -A kept d.sh", defaults=DEFAULTS).spec
    assert (spec.name, spec.account, spec.rerunnable, spec.directory) == ("d.sh", "kept", None, None)
    spec = parse("-r y c.sh", {"c.sh": "#$ -clear\n#$ -p -3\n"}, DEFAULTS).spec
    assert (spec.account, spec.priority, spec.rerunnable) == (None, -3, True)


@pytest.mark.parametrize(("options", "name"), [("-C '#%'", "other"), ("-C ''", "d.sh"), ("-b y", "d.sh")])
def test_which_lines_are_directives(options, name):
    assert parse(f"{options} d.sh").spec.name == name


def test_an_option_file_counts_where_it_is_named():
    spec = parse("-p -1 -@ opts -A last d.sh", {"opts": "-N file -p -9\n-A file -@ more", "more": "-h"}).spec
    assert (spec.name, spec.priority, spec.account, spec.held) == ("file", -9, "last", True)


def test_the_client_is_asked_for_the_script_but_not_for_a_program():
    with pytest.raises(InputNeeded) as needed:
        parse("-cwd other.sh")
    assert needed.value.path == "other.sh"
    assert parse("-b y other.sh").spec.script is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FOO,UNSET,EMPTY=", {"FOO": "1", "UNSET": "", "EMPTY": ""}),
        ("A='x, y',B=2", {"A": "x, y", "B": "2"}),
        ("A=x=y,B=it's", {"A": "x=y", "B": "it's"}),
        ("A=one\ntwo\n", {"A": "one\ntwo\n"}),
    ],
)
def test_variable_lists(text, expected):
    assert parse(["-v", text, "job.sh"], FOO="1").spec.environment == {"TERM": "", **expected}


def test_the_later_of_v_and_capital_v_wins():
    assert parse("-v A=named -V job.sh", A="all").spec.environment["A"] == "all"
    assert parse("-V -v A=named job.sh", A="all").spec.environment["A"] == "named"


@pytest.mark.parametrize(
    ("text", "array"),
    [("7", (7, 7, 1)), ("1:3", (1, 3, 1)), ("5-1", (1, 5, 1)), ("2-6:3", (2, 6, 3)), ("1,3", (1, 3, 2))],
)
def test_task_ranges(text, array):
    assert parse(f"-t {text} job.sh").spec.array == TaskRange(*array)


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("node1:one,node2:two,rest", {"node1": "one", "node2": "two", "": "rest"}),
        (":log", {"": "log"}),
        ("run_12:30,a.log", {"": "run_12:30,a.log"}),
    ],
)
def test_a_colon_names_a_host_only_if_there_is_one(text, paths):
    assert parse(f"-o {text} job.sh").spec.stdout == paths


def test_a_start_time_is_in_the_users_zone():
    assert parse("-a 203501021530.45 job.sh", TZ="UTC").spec.not_before == 2051364645
    assert parse("-a 3501021530.45 job.sh", TZ="Asia/Tokyo").spec.not_before == 2051364645 - 9 * 3600


def test_quotes_in_directives_group_words():
    spec = parse("q.sh", {"q.sh": """#$ -o "my logs/a#1" -hold_jid 'a*','b*'\n"""}).spec
    assert spec.stdout == {"": "my logs/a#1"}
    assert [dependency.reference for dependency in spec.dependencies] == ["a*", "b*"]


@pytest.mark.parametrize(
    "saved", [DIRECTIVES.replace("\n", "\r\n"), "\ufeff" + DIRECTIVES, DIRECTIVES.replace("\n", "\r")]
)
def test_a_script_from_another_system_is_the_same_job(saved):
    assert parse("d.sh", {"d.sh": saved}) == parse("d.sh")


def test_carriage_returns_in_a_unix_script_stay_and_draw_a_warning():
    parsed = parse("m.sh", {"m.sh": "#!/bin/sh\ncat <<E\nGET /\r\nE\n"})
    assert "GET /\r\n" in parsed.spec.script
    assert "m.sh:3 ends in CRLF" in parsed.warnings[0]


def test_the_interpreter_line_splits_as_in_linux():
    assert interpreter("#! /usr/bin/env -S python -u \n") == ["/usr/bin/env", "-S python -u"]
    assert interpreter("echo\n#!/bin/bash\n") == []


@pytest.mark.parametrize(
    ("arguments", "name"), [(["-b", "y", "echo one; echo two"], "echo"), (["my dir/é 1:2.sh"], "é_1_2.sh")]
)
def test_a_name_is_made_from_any_command(arguments, name):
    assert parse(arguments, {"my dir/é 1:2.sh": "true"}).spec.name == name


def test_options_that_change_no_result_draw_a_warning():
    assert parse("-binding env linear:2 job.sh").warnings == [
        "-binding has no effect: jobs are not bound to cores"
    ]
    assert parse("-m n job.sh").warnings == []


BAD_FILES = {
    "bad.sh": "true\n#$ -bogus\n",
    "quote.sh": "#$ -N 'open\n",
    "stray.sh": "#$HOME/bin/tool\n",
    "empty.sh": "",
    "elf": "\x7fELF\x02\0\0",
    "wide.sh": "#!/bin/sh".encode("utf-16").decode(errors="surrogateescape"),
    "loop": "-@ loop",
    "many.sh": "#$ -h\n" * 20_000,
    "-": "",
}


@pytest.mark.parametrize(
    ("command_line", "code", "message"),
    [
        ("-bogus job.sh", 2, 'qsub: invalid option argument "-bogus"'),
        ("-N", 2, "qsub: -N option must have argument"),
        ("-b y", 2, "qsub: command required for a binary job"),
        ("-N a/b job.sh", 2, "must not contain /"),
        ("-N 1abc job.sh", 1, "cannot start with a digit"),
        ("-N a:b job.sh", 1, "Colon (':') not allowed in objectname"),
        ("-t 1-3:0 job.sh", 7, "Negative or zero step"),
        ("-t x job.sh", 7, '"x" is not a task range'),
        ("-t 1,2,5 job.sh", 7, "only allows one range"),
        ("-p -2000 job.sh", 7, 'invalid priority "-2000"'),
        ("-a 202713010000 job.sh", 7, "month must be in 1..12"),
        ("-j maybe job.sh", 7, 'invalid option argument "-j maybe"'),
        ("-hold_jid_ok '' job.sh", 7, "-hold_jid_ok"),
        ("-jsv check job.sh", 2, "does not support the option -jsv"),
        ("bad.sh", 2, 'invalid option argument "-bogus" (bad.sh:2)'),
        ("quote.sh", 2, "unmatched quote ' (quote.sh:1)"),
        ("stray.sh", 5, '"HOME/bin/tool" is not an option (stray.sh:1)'),
        ("empty.sh", 1, "no script in your request"),
        ("", 4, "no input read from stdin"),
        ("elf", 4, "-b y"),
        ("wide.sh", 4, "UTF-16"),
        ("-@ loop job.sh", 2, "nest more than 10 deep"),
        ("many.sh", 2, "more than 20000"),
    ],
)
def test_bad_input_is_refused_by_its_cause(command_line, code, message):
    with pytest.raises(CommandError) as error:
        parse(command_line, BAD_FILES)
    assert message in str(error.value)
    assert error.value.code == code


words = st.sampled_from([*OPTIONS, "y", "1-3", "a=b", "job.sh"]) | st.text(
    "a1-:,='\" #\r\n\udcff", max_size=6
)


@given(st.lists(words, max_size=6), st.lists(words, max_size=6))
def test_any_input_gives_a_job_or_a_message(arguments, directives):
    try:
        parsed = parse([*arguments, "job.sh"], {"job.sh": "#$ " + " ".join(directives)})
    except (CommandError, HelpWanted) as answer:
        assert str(answer)
    except InputNeeded as needed:
        assert needed.path != "job.sh"
    else:
        assert parsed.spec.command is not None
