"""Mistakes in a command line or in a file that it names."""


class CommandError(Exception):
    """The message goes to standard error, and the command exits with the code."""

    def __init__(self, message: str, code: int = 1) -> None:
        super().__init__(message)
        self.code = code


class CannotRun(CommandError):
    """A refused job, as `qsub` words it. The other commands give only the reason."""

    def __init__(self, reason: object, code: int = 1) -> None:
        super().__init__(f"Unable to run job: {reason}\nExiting.", code)
        self.reason = str(reason)


def cannot_read_script(reason: object, code: int) -> CommandError:
    return CommandError(f"Unable to read script file because of error: {reason}", code)
