"""The command line of `condor_submit`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.arguments import ELSEWHERE, Option, Syntax
from gridherd.dialects.htcondor.submit.reader import Description
from gridherd.model.patterns import is_number
from gridherd.wire import frames

SYNTAX = Syntax(
    "condor_submit [options] [<attrib>=<value>] [- | <submit-file>]",
    (
        Option("file", "Read the commands from this file, not from standard input", "<file>"),
        Option("terse", "Print only the first and last job id", least=2),
        Option("verbose", "Print each job's ad"),
        Option("append", "Read this after the file's own commands; may be repeated", "<line>"),
        Option("queue", "The queue statement, for a file that has none", "<words>"),
        Option("batch-name", "Name the batch", "<name>"),
        Option("batch-id", "Give the batch an id", "<id>"),
        Option("dry-run", "Submit nothing, and write the ads there or, with -, print them", "<file>", 3),
        Option("maxjobs", "Submit nothing if there would be more jobs", "<number>", 3),
        Option("spool", "Copy the input files to the master"),
        Option("unused", "Do not warn of lines that nothing uses"),
        Option("allow-crlf-script", "Accept a #! script with Windows line endings", least=3),
        Option("single-cluster", "Make one cluster, as is always done", least=6),
        Option("disable", "Do not check data files, as is never done"),
        Option("factory", "Keep waiting jobs compact, as is always done", least=4),
    ),
    (*ELSEWHERE, "capabilities", "debug", "dump", "interactive", "remote"),
)
_QUEUE = re.compile(r"\s*queue(?:\s+(?![\s=])(.*)|\s*)", re.IGNORECASE | re.DOTALL)


@dataclass(slots=True)
class Options:
    paths: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    appended: list[str] = field(default_factory=list)
    queue: str | None = None
    # `terse`, `verbose` or nothing.
    style: str = ""
    dry_run: str | None = None
    most_jobs: int | None = None
    switches: set[str] = field(default_factory=set)

    def description(self, *, keyboard: bool) -> Description:
        # With -queue, the command line may be all there is. Nobody should be left waiting to type.
        text = "" if keyboard and self.queue is not None and not self.paths else None
        path = self.paths[0] if self.paths else frames.STDIN
        spool, warn = "spool" in self.switches, "unused" not in self.switches
        return Description(path, text, self.variables, self.appended, self.queue, spool, warn)


def parse_options(words: Sequence[str]) -> Options:
    options, remaining = Options(), list(reversed(words))
    while remaining:
        word = remaining.pop()
        name, equals, value = word.partition("=")
        if word.startswith("-") and word != frames.STDIN:
            _take_option(options, SYNTAX.find(word), remaining)
        elif not equals or "/" in name:
            options.paths.append(word)
        elif re.fullmatch(r"\+?[\w.]+", name.strip(), re.ASCII):
            options.variables[name.strip()] = value
        else:
            raise CommandError(f"condor_submit: invalid attribute name '{name}' for attrib=value assignment")
    if len(options.paths) > 1:
        raise CommandError(
            f"condor_submit: only one submit file can be given, not {' and '.join(options.paths)}"
        )
    if options.dry_run not in (None, frames.STDIN) and not options.paths:
        raise CommandError(
            f"\nERROR: No submit filename was provided, and '{options.dry_run}' was given as the output "
            "filename for -dry-run.\n  Name the submit file too, or - for standard input."
        )
    if options.paths == [frames.STDIN] and options.dry_run is None:
        options.style = options.style or "verbose"
    return options


def _take_option(options: Options, option: Option, remaining: list[str]) -> None:
    if option.takes and not remaining:
        raise CommandError(f"condor_submit: -{option.name} requires another argument")
    if option.name == "queue":
        words = [remaining.pop()]
        while remaining and (remaining[-1] == frames.STDIN or not remaining[-1].startswith("-")):
            words.append(remaining.pop())
        options.queue = " ".join(words)
    elif option.takes:
        _take_value(options, option.name, remaining.pop())
    elif option.name in ("terse", "verbose"):
        options.style = option.name
    elif option.name == "allow-crlf-script":
        options.variables["allow_crlf_script"] = "true"
    else:
        options.switches.add(option.name)


def _take_value(options: Options, flag: str, value: str) -> None:
    if flag == "append" and (statement := _QUEUE.fullmatch(value)):
        options.queue = statement[1] or ""
    elif flag == "append":
        options.appended.append(value)
    elif flag == "file":
        options.paths.append(value)
    elif flag == "dry-run":
        options.dry_run = value
    elif flag == "maxjobs":
        if not is_number(value):
            raise CommandError(f"condor_submit: {value} is not a valid value for -maxjobs")
        options.most_jobs = int(value) or None
    else:
        # A name is one line, whatever it holds.
        line = " ".join(value.splitlines())
        options.appended.append(f"{flag.replace('-', '_')} = {line}\n")
