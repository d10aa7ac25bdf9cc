"""The command lines of `condor_submit_dag` and `condor_dagman`, and the submit file between them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.arguments import Option, Syntax
from gridherd.dialects.htcondor.dag.run import Rules
from gridherd.dialects.htcondor.quoting import join_arguments, join_environment


class _AnyCase(Syntax):
    def find(self, word: str) -> Option:
        return super().find(word.lower())


_FOR_MANAGER = (
    Option("maxjobs", "The most nodes with a job in the queue (default: no limit)", "<number>", 4),
    Option("maxidle", "Submit no more while so many procs wait (default: 1000)", "<number>", 4),
    Option("maxpre", "The most PRE scripts at once (default: 20)", "<number>", 5),
    Option("maxpost", "The most POST scripts at once (default: 20)", "<number>", 5),
    Option("priority", "Add this to each node's priority", "<number>", 2),
    Option("alwaysrunpost", "Run a POST script even if the PRE script has failed", least=3),
    Option("dontalwaysrunpost", "Do not, as is the default", least=5),
    Option("autorescue", "With 0, do not resume from the latest rescue file", "<0|1>", 5),
    Option("dorescuefrom", "Resume from this rescue file", "<number>", 5),
    Option("force", "Start afresh: replace the last run's files, and put its rescue files aside"),
    Option("import_env", "Give the DAG the whole environment", least=3),
    Option("include_env", "Give the DAG these variables too", "<names>", 3),
)
SUBMIT_DAG = _AnyCase(
    "condor_submit_dag [options] <dag-file>",
    (
        *_FOR_MANAGER,
        Option("update_submit", "Go on although the last run's files are there", least=2),
        Option("no_submit", "Check the DAG and write <dag-file>.condor.sub, but submit nothing", least=4),
        Option("batch-name", "Name the batch", "<name>"),
        Option("append", "Add this line to <dag-file>.condor.sub; may be repeated", "<line>", 2),
        Option("notification", "When to send mail about the DAG's own job", "<value>", 3),
    ),
    """
    allowversionmismatch config dagman debug do_recurse no_recurse dorecovery dumprescue insert_env
    insert_sub_file load_save maxhold outfile_dir remote schedd-address-file schedd-daemon-ad-file
    submitmethod suppress_notification dont_suppress_notification usedagdir valgrind verbose version
    """.split(),
)
DAGMAN = _AnyCase(
    "condor_dagman -job <cluster> [options] <dag-file>",
    (Option("job", "Its own job. Only condor_submit_dag starts this program", "<cluster>"), *_FOR_MANAGER),
    (),
)
_DEFAULTS = {"maxidle": 1000, "maxpre": 20, "maxpost": 20, "autorescue": 1}
# A sub-DAG gets these from its parent.
_INHERITED = ("alwaysrunpost", "dontalwaysrunpost", "autorescue", "import_env", "include_env")
_VARIABLES = (
    "CONDOR_CONFIG,_CONDOR_*,PATH,PYTHONPATH,PERL*,PEGASUS_*,TZ,HOME,USER,LANG,LC_ALL,XDG_RUNTIME_DIR"
)
# For a final node, after condor_rm.
SECONDS_TO_STOP = 3600


@dataclass
class Options:
    path: str
    # Each option with the arguments of all its uses.
    given: dict[str, list[str]] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.given

    def number(self, name: str) -> int:
        return int(self.given[name][-1]) if name in self else _DEFAULTS.get(name, 0)

    @property
    def rules(self) -> Rules:
        limits = (self.number(name) for name in ("maxjobs", "maxpre", "maxpost"))
        return Rules(next(limits), next(limits), next(limits), "alwaysrunpost" in self)

    def for_subdag(self, path: str, priority: int, *, is_retry: bool) -> "Options":
        """A retry resumes from the rescue file that the failure has left."""
        inherited = (*_INHERITED, *(() if is_retry else ("force",)))
        given = {name: values for name, values in self.given.items() if name in inherited}
        return Options(
            path, given | {"update_submit": [], "priority": [str(self.number("priority") + priority)]}
        )


def parse_options(syntax: Syntax, arguments: Sequence[str]) -> Options:
    """Raises `CommandError` and `HelpWanted`."""
    given: dict[str, list[str]] = {}
    for name, values in syntax.words(arguments):
        given.setdefault(name, []).extend(values)
    for option in syntax.options:
        pattern = {"<number>": "[0-9]{1,9}", "<cluster>": "[0-9]{1,18}", "<0|1>": "[01]"}.get(
            option.takes, ".*"
        )
        for value in given.get(option.name, ()):
            if not re.fullmatch("-?" * (option.name == "priority") + pattern, value):
                raise CommandError(f"ERROR: {value!r} is not a valid value for -{option.name}")
    if len(paths := given.pop("", [])) != 1:
        raise syntax.error(
            "ERROR: gridherd runs one DAG file at a time" if paths else "ERROR: no DAG file given"
        )
    for one, other in ("alwaysrunpost", "dontalwaysrunpost"), ("force", "dorescuefrom"):
        if one in given and other in given:
            raise CommandError(f"ERROR: -{one} and -{other} cannot both be given")
    return Options(paths[0], given)


def submit_file(options: Options, manager: str, home: str) -> str:
    """Raises `CommandError`."""
    path, given, words = options.path, options.given, list[str]()
    if re.search(r"[\r\n]|^\s|^-|\$\$\(", path):
        raise CommandError(f"ERROR: a submit file cannot hold the name {path!r}")
    for option in _FOR_MANAGER:
        if option.name in options:
            words += [word for value in given[option.name] for word in (f"-{option.name}", value)] or [
                f"-{option.name}"
            ]
    variables = "true" if "import_env" in options else ",".join([_VARIABLES, *given.get("include_env", ())])
    name = _text(given["batch-name"][-1]) if "batch-name" in options else f"{_text(path)}+$(cluster)"
    lines = [
        f"# Filename: {path}.condor.sub",
        "# Generated by condor_submit_dag",
        "universe = scheduler",
        f"executable = {_text(manager)}",
        f'arguments = "-job $(cluster) {_quoted(join_arguments([*words, path]))}"',
        f"getenv = {variables}",
        f'environment = "{_quoted(join_environment({"GRIDHERD_HOME": home}))}"',
        f"output = {_text(path)}.lib.out",
        f"error = {_text(path)}.lib.err",
        f"log = {_text(path)}.dagman.log",
        f"batch_name = {name}",
        "batch_id = $(cluster).0",
        "remove_kill_sig = SIGUSR1",
        f"job_max_vacate_time = {SECONDS_TO_STOP}",
        'My.OtherJobRemoveRequirements = "DAGManJobId =?= $(cluster)"',
        "# If it is killed, it starts again and goes on where it was.",
        "on_exit_remove = ExitBySignal =!= true || ExitSignal =?= 11",
        *(f"notification = {value}" for value in given.get("notification", ())),
        *given.get("append", ()),
        "queue",
    ]
    return "\n".join(lines) + "\n"


def _text(value: str) -> str:
    return value.replace("$", "$(DOLLAR)")


def _quoted(value: str) -> str:
    return _text(value).replace('"', '""')
