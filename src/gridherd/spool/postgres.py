"""The spool in PostgreSQL. Only this module and `election` need psycopg.

A connection is never mended. Whoever has lost one may have been replaced meanwhile, and cannot know
whether the last commit counted, so it starts afresh from the election.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.types.numeric import FloatLoader, Int8Dumper

from gridherd.spool.database import CommitFailed, Deposed, UnusableSpool
from gridherd.spool.location import Server
from gridherd.spool.schema import FOREIGN, MIGRATIONS, TABLES, steps_after
from gridherd.spool.sqlite import Sqlite
from gridherd.spool.text import Glob

OLDEST_SERVER = 14
# The two halves of advisory locks' keys. These locks are each database's own.
LOCKS = int.from_bytes(b"herd")
OFFICE, WRITER, CANDIDATE = 1, 2, 3

_CONNECTING: dict[str, Any] = {
    "connect_timeout": 5,
    "target_session_attrs": "read-write",
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "tcp_user_timeout": 20_000,
}
_SETTINGS = (
    # Plans are kept while their tables grow, and each query here has an index or wants every row.
    "SET enable_seqscan = off; SET jit = off; SET extra_float_digits = 3;"
    " SET statement_timeout = 0; SET lock_timeout = 0;"
    " SET idle_session_timeout = 0; SET idle_in_transaction_session_timeout = 0;"
    " SET default_transaction_isolation = 'read committed';"
    # Its other values all sync, and the site's choice among them stands.
    " SELECT set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'),"
    " 'on'), false)"
)
_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE PRECISION", "TEXT": 'TEXT COLLATE "C"', "WITHOUT ROWID": ""}


def holders_of(lock: int) -> str:
    return (
        "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted"
        f" AND (classid, objid, objsubid) = ({LOCKS}, {lock}, 2)"
        " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )


def connect(server: Server, name: str = "gridherd") -> psycopg.Connection[Any]:
    try:
        options: dict[str, Any] = _CONNECTING | psycopg.conninfo.conninfo_to_dict(server.url)
        options |= {"application_name": name, "client_encoding": "UTF8", "password": server.password}
        connection = psycopg.connect(**options, autocommit=True, cursor_factory=psycopg.RawCursor)
    except psycopg.ProgrammingError as error:
        raise UnusableSpool(_say(error)) from None
    except psycopg.OperationalError as error:
        raise Deposed(_say(error)) from None
    try:
        if connection.info.server_version < OLDEST_SERVER * 10_000:
            raise UnusableSpool(f"it needs PostgreSQL {OLDEST_SERVER} or later")
        if connection.info.parameter_status("server_encoding") != "UTF8":
            raise UnusableSpool("its encoding is not UTF8; make it with `createdb -E UTF8 -T template0`")
        with worded(connection):
            connection.execute(_SETTINGS)
    except BaseException:
        connection.close()
        raise
    # By default a number's type depends on its size, and a sum of whole numbers is a `Decimal`.
    connection.adapters.register_dumper(int, Int8Dumper)
    connection.adapters.register_loader("numeric", FloatLoader)
    return connection


@contextmanager
def worded(connection: psycopg.Connection[Any]) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        if connection.closed:
            raise Deposed(f"the connection to PostgreSQL is lost ({_say(error)})") from None
        raise UnusableSpool(_say(error)) from None


class Postgres:
    def __init__(self, server: Server) -> None:
        self.name, self._server = server.url, server
        self._connection = connect(server)

    def oust_writer(self) -> None:
        """For the elected. A former master that froze inside a transaction still has its rows locked."""
        self.fetch(f"SELECT pg_terminate_backend(pid) FROM ({holders_of(WRITER)}) AS writers")
        self.fetch(f"SELECT pg_advisory_lock({LOCKS}, {WRITER})")

    def fetch(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with worded(self._connection):
            return self._connection.execute(_translated(query), _values(values)).fetchall()

    def change(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        self._connection.cursor().executemany(_translated(statement), map(_values, rows))

    def fill(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        with self._connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(_values(row))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with worded(self._connection):
            try:
                with self._connection.transaction():
                    yield
            except psycopg.Error as error:
                if self._connection.closed:
                    raise
                raise CommitFailed(f"cannot write to {self.name}: {_say(error)}") from None

    def locked_epoch(self) -> int:
        return int(self._connection.execute("SELECT epoch FROM cluster FOR UPDATE").fetchall()[0][0])

    def migrate(self, steps: Sequence[str]) -> None:
        with self.transaction():
            tables = self.fetch("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
            if not tables:
                self._connection.execute("CREATE TABLE gridherd AS SELECT 0 AS version")
            elif ("gridherd",) not in tables:
                raise UnusableSpool(FOREIGN)
            if script := steps_after(self.fetch("SELECT version FROM gridherd")[0][0], steps):
                script = re.sub(rf"\b({'|'.join(_TYPES)})\b", lambda word: _TYPES[word[0]], script)
                self._connection.execute(f"{script}; UPDATE gridherd SET version = {len(steps)}")

    def snapshot(self, path: str) -> None:
        with connect(self._server) as source, worded(source), closing(Sqlite(path)) as copy:
            source.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            ((version,),) = source.execute("SELECT version FROM gridherd")
            steps_after(version, MIGRATIONS)
            copy.migrate(MIGRATIONS[:version])
            with copy.transaction():
                for table in TABLES:
                    with source.cursor(table) as rows:
                        copy.fill(table, rows.execute(f"SELECT * FROM {table}"))

    def has_masters(self) -> bool:
        return bool(self.fetch(holders_of(CANDIDATE)))

    def make_room(self) -> None:
        """The server's disk is not ours."""

    def reconnect(self) -> None:
        """The server has rolled a failed commit back, or else it was `Deposed`."""

    def close(self) -> None:
        self._connection.close()


@lru_cache(512)
def _translated(statement: str) -> str:
    numbers = count(1)
    return re.sub(r"\?(\d*)", lambda mark: f"${mark[1] or next(numbers)}", statement).replace(" GLOB ", " ~ ")


def _values(values: Sequence[object]) -> list[object]:
    return [_text(value) if isinstance(value, str) else value for value in values]


def _text(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL."""
    return text.as_regex() if isinstance(text, Glob) else text.replace("\0", "\\x00")


def _say(error: psycopg.Error) -> str:
    """Later lines may quote a row."""
    return str(error).partition("\n")[0]
