"""`qsub`, `qstat` and the rest: send the command line to the master, and print what comes back.

Workflow tools run these thousands of times, so this module imports nothing that Python has not
loaded already. `tests/end_to_end/test_commands.py` holds it to that.
"""

import _signal  # type: ignore[import-not-found]
import os
import sys
import time

from gridherd.wire import frames
from gridherd.wire.environment import original_environment
from gridherd.wire.exchange import Exchange, NoMaster, ProtocolError
from gridherd.wire.home import (
    BEARER_VARIABLE,
    CA_VARIABLE,
    NAMESAKE_STATUS,
    NAMESAKE_VARIABLE,
    TOKEN_VARIABLE,
    URL_VARIABLE,
    Home,
    find_home,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.wire.remote import Remote

MAX_FILES = 100
# A request that the master dies of is not sent for ever.
MAX_BROKEN_TRIES = 10
# Output is held back up to this size, so that a command can start again without repeating it.
HELD_BYTES = 2**18
GUESS_BYTES = 2**16


class Failure(Exception):
    pass


class Conversation:
    def __init__(self, name: str, home: Home, remote: "Remote | None") -> None:
        self._route = f"/internal/commands/{name}"
        self._home, self._remote = home, remote
        self._files: dict[str, dict[str, object]] = {}
        self._answers: dict[str, list[str]] = {}
        self._cursor: str | None = None
        self._edited: str | None = None
        self._can_start_again = True
        self._broken_tries = 0
        environment = original_environment()
        # Or `-V` would store the token, and the job's own commands would depend on it.
        for variable in (URL_VARIABLE, TOKEN_VARIABLE, BEARER_VARIABLE, CA_VARIABLE) if remote else ():
            environment.pop(variable, None)
        self._request: dict[str, object] = {
            "arguments": [_exact(argument) for argument in sys.argv[1:]],
            "key": os.urandom(16).hex(),
            "directory": _current_directory(),
            "host": os.uname().nodename.partition(".")[0],
            "environment": environment,
            "utc_offset": time.localtime().tm_gmtoff,
            "started": int(time.time()),
            "files": self._files,
            "answers": self._answers,
            "terminal": os.isatty(2),
            "keyboard": os.isatty(0),
        }
        if name in ("qsub", "qrsh", "qlogin"):
            # A remote master adds its cell's file itself.
            cell = [] if remote else [home.cell_defaults]
            defaults = [
                _exact(path) for path in (*cell, os.path.expanduser("~/.sge_request"), ".sge_request")
            ]
            self._request["defaults"] = defaults
            self._files.update((path, _read(path)) for path in defaults)
        if name == "qsub" and sys.argv[1:] and not remote:
            self._files.update(_likely_script(sys.argv[-1]))

    def run(self) -> int:
        try:
            while (code := self._exchange(self._connect())) is None:
                pass
        except KeyboardInterrupt:
            if self._cursor is None:
                return 130
            # As in Grid Engine, interrupting `qsub -sync y` deletes the job.
            self._request["interrupted"] = True
            try:
                if self._exchange(Exchange(self._remote or self._home)) is not None:
                    return 1
            except OSError:
                pass
            raise Failure(
                f"the qmaster is down, so the job lives on; run qdel {self._cursor.split()[0]}"
            ) from None
        if self._edited and code:
            _print([(frames.STDERR, os.fsencode(f"Your edit is kept in {self._edited}\n"))])
        elif self._edited:
            os.unlink(self._edited)
        return code

    def _connect(self) -> Exchange:
        if self._remote:
            from gridherd.cli.afar import RESTART_PATIENCE, reach

            may_return = bool(self._broken_tries) or self._remote.has_standbys
            return reach(self._remote, float("inf") if self._cursor else RESTART_PATIENCE * may_return)
        while True:
            try:
                return Exchange(self._home)
            except (FileNotFoundError, ConnectionRefusedError):
                pass
            except OSError as error:
                raise Failure(f"cannot reach {self._home.socket}: {error.strerror}") from None
            self._wait_for_master()

    def _wait_for_master(self, detail: str = "") -> None:
        from gridherd.cli import autostart

        try:
            (autostart.await_master if self._cursor else autostart.ensure_master)(self._home)
        except autostart.CannotStart as error:
            raise Failure(f"{error}{detail}") from None

    def _exchange(self, exchange: Exchange) -> int | None:
        """Return the exit code, or None if the request must be sent again."""
        held: list[tuple[bytes, bytes]] = []
        size = 0
        try:
            exchange.post(self._route, {**self._request, "cursor": self._cursor})
            while True:
                kind, payload = exchange.next_frame()
                if kind in (frames.NEED_FILE, frames.NEED_EDIT, frames.NEED_ANSWERS, frames.NEED_UPLOADS):
                    self._provide(kind, payload)
                    return None
                if kind == frames.EXIT:
                    _print(held)
                    return int(payload)
                if kind == frames.SESSION:
                    from gridherd.cli.session import attend

                    _print(held)
                    return attend(self._home, self._remote, *payload.decode().split())
                if kind == frames.FETCH:
                    _find_packages()
                    from gridherd.cli.spooling import fetch_outputs

                    _print(held)
                    return fetch_outputs(self._home, self._remote, payload)
                if kind == frames.CURSOR:
                    self._move_cursor(payload.decode())
                    _print(held)
                    continue
                held.append((kind, payload))
                size += len(payload)
                if size > HELD_BYTES and self._cursor is None:
                    self._can_start_again = False
                    _print(held)
        except NoMaster as refusal:
            self._wait_for_master(f"\nThe execd says: {refusal}")
            return None
        except ConnectionError:
            self._broken_tries += 1
            if not self._can_start_again or (self._broken_tries > MAX_BROKEN_TRIES and not self._cursor):
                advice = f"is {self._remote.url} its URL?" if self._remote else f"see {self._home.master_log}"
                raise Failure(f"lost the connection to the qmaster; {advice}") from None
            time.sleep(0.05)
            return None
        finally:
            exchange.close()

    def _provide(self, kind: bytes, payload: bytes) -> None:
        if kind == frames.NEED_EDIT:
            from gridherd.cli.editor import edit

            self._edited = edit(payload)
            self._files[frames.EDITED] = _read(_exact(self._edited))
        elif kind == frames.NEED_ANSWERS:
            from gridherd.wire.questions import answer

            name, *questions = frames.to_text(payload).split("\0")
            self._answers[name] = [answer(question) for question in questions]
        elif kind == frames.NEED_UPLOADS:
            _find_packages()
            from gridherd.cli.spooling import send_inputs

            self._broken_tries += 1
            if self._broken_tries > MAX_BROKEN_TRIES:
                raise Failure("the qmaster keeps restarting, so nothing is submitted")
            if trouble := send_inputs(self._home, self._remote, payload):
                raise Failure(trouble)
        elif len(self._files) < MAX_FILES:
            self._files[frames.to_text(payload)] = _read(frames.to_text(payload))
        else:
            raise Failure(f"the options name more than {MAX_FILES} files")

    def _move_cursor(self, cursor: str) -> None:
        if self._cursor is None:
            _signal.signal(_signal.SIGTERM, _signal.default_int_handler)
            # The job exists now, and its script need not be sent again.
            self._files.clear()
        self._cursor = cursor


def main(name: str) -> None:
    if NAMESAKE_VARIABLE in os.environ:
        os._exit(NAMESAKE_STATUS)
    try:
        code = Conversation(name, find_home(), _find_remote()).run()
    except KeyboardInterrupt:
        code = 130
    except (Failure, ProtocolError, OSError) as error:
        _print([(frames.STDERR, os.fsencode(f"{name}: {error}\n"))])
        code = 1
    # Nothing is buffered, and a tidy shutdown of Python takes a tenth of the whole command.
    os._exit(code)


def _find_remote() -> "Remote | None":
    if not os.environ.get(URL_VARIABLE):
        return None
    from gridherd.wire.remote import find_remote

    return find_remote()


def _find_packages() -> None:
    """A cluster's own copies of the commands start without them."""
    if sys.flags.no_site:
        import site

        site.main()


def _print(held: list[tuple[bytes, bytes]]) -> None:
    try:
        for kind, payload in held:
            if kind == frames.SAVE:
                _save(*payload.split(b"\0", 1))
                continue
            rest = memoryview(payload)
            while rest:
                rest = rest[os.write(1 if kind == frames.STDOUT else 2, rest) :]
    except BrokenPipeError:
        os._exit(128 + _signal.SIGPIPE)
    held.clear()


def _save(path: bytes, content: bytes) -> None:
    try:
        with open(path, "wb") as file:
            file.write(content)
    except OSError as error:
        raise Failure(f"cannot write {os.fsdecode(path)}: {error.strerror}") from None


def _read(path: str) -> dict[str, object]:
    try:
        source = 0 if path == frames.STDIN else frames.to_bytes(path)
        with open(source, "rb", closefd=source != 0) as file:
            content = file.read(frames.MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        missing = isinstance(error, FileNotFoundError | NotADirectoryError | PermissionError)
        return {"error": getattr(error, "strerror", None) or str(error), "missing": missing}
    if len(content) > frames.MAX_FILE_BYTES:
        return {"error": f"it is too large: the limit is {frames.MAX_FILE_BYTES // 2**20} MiB"}
    return {"text": frames.to_text(content)}


def _likely_script(word: str) -> dict[str, dict[str, object]]:
    """Sending it unasked saves a round trip. The master passes over a file that it does not need."""
    try:
        is_short_file = word != frames.STDIN and os.path.isfile(word) and os.path.getsize(word) <= GUESS_BYTES
    except OSError:
        return {}
    content = _read(path := _exact(word)) if is_short_file else {}
    return {path: content} if str(content.get("text")).startswith("#") else {}


def _exact(text: str) -> str:
    """The text of the same bytes in UTF-8, whatever the user's locale."""
    return frames.to_text(os.fsencode(text))


def _current_directory() -> str | None:
    try:
        return _exact(os.getcwd())
    except FileNotFoundError:
        return None
