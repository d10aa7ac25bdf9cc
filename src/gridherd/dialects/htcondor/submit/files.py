"""Rules for a job's files: where it runs, its program, its streams and what is transferred."""

import math
from functools import partial

from gridherd.classad import quote
from gridherd.dialects.htcondor.files import URL
from gridherd.dialects.htcondor.submit.commands import KIB, Attributes, Commands, Rule, unquoted
from gridherd.wire import questions

NOWHERE = "/dev/null"

_SHOULD = {
    **dict.fromkeys(("YES", "TRUE"), "YES"),
    **dict.fromkeys(("NO", "FALSE"), "NO"),
    "IF_NEEDED": "IF_NEEDED",
}
_WHEN = ("ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS")
_INPUTS = "transfer_input_files", "transferinputfiles"
_OUTPUTS = "transfer_output_files", "transferoutputfiles"
_SHOULD_NAMES = "should_transfer_files", "shouldtransferfiles"


def _within(directory: str, path: str) -> str:
    return path if path[0] == "/" else f"{directory.rstrip('/')}/{path}"


def _iwd(commands: Commands) -> str:
    here = commands.surroundings.directory
    path = commands.text("initialdir", "iwd", "initial_dir", "job_iwd")
    return _within(here, path) if path else here


def _listed(text: str) -> list[str]:
    return [name for part in unquoted(text).split(",") if (name := part.strip())]


def directory(commands: Commands) -> Attributes:
    path = _iwd(commands)
    if (answer := commands.fact(questions.DIRECTORY + path)).code:
        raise commands.error(
            f"No such directory: {path}" + ("" if answer.is_missing else f" ({answer.problem})")
        )
    return {"Iwd": quote(path)}


def _program(commands: Commands) -> tuple[str, bool, int]:
    """Its path, whether it is transferred, and its size in KiB."""
    if commands.text("shell"):
        name, is_sent = "/bin/sh", False
    else:
        is_sent = commands.boolean("transfer_executable", "transferexecutable") is not False
        if not (name := commands.text("executable")):
            raise commands.error("No 'executable' parameter was provided", "executable")
    # It is not looked for in `initialdir`.
    path = _within(commands.surroundings.directory, name)
    size = commands.fact(questions.SIZE + path)
    if size.code and is_sent and "$$(" not in name:
        raise commands.error(f"Can't access executable file {name}: {size.problem}")
    return path if is_sent else name, is_sent, int(size.text or 0)


def program(commands: Commands) -> Attributes:
    path, is_sent, size = _program(commands)
    if is_sent and not commands.boolean("allow_crlf_script"):
        line = commands.fact(questions.FIRST_LINE + path).text
        if line.startswith("#!") and line.endswith("\r\n"):
            name = commands.text("executable")
            raise commands.error(
                f"Executable file {name} is a script with CRLF (DOS/Windows) line endings.\n"
                f"This generally doesn't work, and you should probably run 'dos2unix {name}' "
                "-- or a similar tool -- before you resubmit."
            )
    guess = commands.text("image_size", "imagesize")
    image = commands.size("ImageSize", guess, KIB) if guess else str(size)
    found = {"Cmd": quote(path), "ExecutableSize": str(size), "ImageSize": image}
    return found if is_sent else found | {"TransferExecutable": "false"}


def disk_usage(commands: Commands) -> Attributes:
    """A file that is missing now counts for nothing, and holds the job later."""
    if given := commands.text("disk_usage", "diskusage"):
        return {"DiskUsage": commands.size("DiskUsage", given, KIB)}
    names = _listed(commands.text(*_INPUTS))
    if (stdin := commands.text("input", "stdin")) and commands.boolean("transfer_input") is not False:
        names.append(stdin)
    here = _iwd(commands)
    paths = [_within(here, name) for name in names if not URL.match(name)]
    size = _program(commands)[2] + sum(int(commands.fact(questions.SIZE + path).text or 0) for path in paths)
    return {"DiskUsage": str(size), "TransferInputSizeMB": str(math.ceil(size / KIB))}


def _stream(attribute: str, command: str) -> Rule:
    alias, transfer, stream = f"std{attribute.lower()}", f"transfer_{command}", f"stream_{command}"
    sent, streamed = f"Transfer{attribute}", f"Stream{attribute}"

    def rule(commands: Commands) -> Attributes:
        path = commands.text(command, alias) or NOWHERE
        is_sent, is_streamed = commands.boolean(transfer) is not False, commands.boolean(stream)
        if is_sent and path != NOWHERE:
            return {attribute: quote(path), streamed: "true" if is_streamed else "false"}
        return {attribute: quote(path), sent: "false"}

    return rule


def _log(attribute: str, command: str, commands: Commands) -> Attributes:
    path = commands.text(command, attribute.lower())
    return {attribute: quote(_within(_iwd(commands), path))} if path else {}


def transfer_mode(commands: Commands) -> Attributes:
    text = commands.text(*_SHOULD_NAMES)
    if text and text.upper() not in _SHOULD:
        raise commands.error(
            f"invalid value ({text}) for ShouldTransferFiles. Please either specify\n"
            "YES, NO, or IF_NEEDED and try again."
        )
    should, when = _SHOULD.get(text.upper()), commands.text("when_to_transfer_output", "whentotransferoutput")
    if when and when.upper() not in _WHEN:
        raise commands.error(
            f"invalid value ({when}) for WhenToTransferOutput. Use one of {', '.join(_WHEN)}."
        )
    when = when.upper()
    if (should == "NO" and when) or (should, when) == ("IF_NEEDED", "ON_EXIT_OR_EVICT"):
        raise commands.error(
            f'"when_to_transfer_output = {when}" and "should_transfer_files = {should}" are incompatible.'
        )
    if should != "NO":
        should = should or ("YES" if when == "ON_EXIT_OR_EVICT" else "IF_NEEDED")
        return {"ShouldTransferFiles": quote(should), "WhenToTransferOutput": quote(when or "ON_EXIT")}
    for names in _INPUTS, _OUTPUTS:
        if _listed(commands.text(*names)):
            raise commands.error(
                f'you specified files you want Condor to transfer via\n"{names[0]}", '
                "but you disabled should_transfer_files."
            )
    if commands.boolean("transfer_executable", "transferexecutable"):
        raise commands.error("transfer_executable is true, but you disabled should_transfer_files.")
    return {"ShouldTransferFiles": quote(should)}


def inputs(commands: Commands) -> Attributes:
    names = _listed(commands.text(*_INPUTS))
    return {"TransferInput": quote(",".join(names))} if names else {}


def outputs(commands: Commands) -> Attributes:
    """`""` says that nothing comes back, where no value says that all new files do."""
    text = commands.text(*_OUTPUTS)
    return {"TransferOutput": quote(",".join(_listed(text)))} if text else {}


# These ask about the user's files.
ASKING_RULES: tuple[Rule, ...] = (directory, program, disk_usage)
RULES: tuple[Rule, ...] = (
    _stream("In", "input"),
    _stream("Out", "output"),
    _stream("Err", "error"),
    partial(_log, "UserLog", "log"),
    partial(_log, "DAGManNodesLog", "dagman_log"),
    transfer_mode,
    inputs,
    outputs,
)
