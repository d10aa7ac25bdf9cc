"""Where a request's files are, and which of them the gateway moves before and after the job."""

import os
from pathlib import PurePosixPath
from posixpath import basename, join
from typing import NamedTuple

from gridherd.dialects.gram.attributes import Attributes
from gridherd.dialects.gram.context import Context
from gridherd.dialects.gram.errors import MAX_PATH, Code, Place
from gridherd.dialects.gram.resources import Layout
from gridherd.dialects.htcondor.files import URL
from gridherd.model.condor.procs import NODE

_SCHEMES = "file://", "http://", "https://"


class FileCheck(NamedTuple):
    """To be made as the user, once files are staged in."""

    # `directory`, `stdin` or `executable`.
    attribute: str
    path: str
    # For a file that is missing.
    code: Code
    place: Place | None


class Files:
    """All paths are absolute. Raises GramError."""

    def __init__(self, given: Attributes, context: Context, layout: Layout) -> None:
        self._given, self._context, self._layout = given, context, layout
        self.directory = within(context.home, self._local("directory", given.word("directory") or "."))
        self.stage_in = [
            (self._anywhere(name, source), self._here(name, target))
            for name in ("file_stage_in", "file_stage_in_shared")
            for source, target in given.pairs(name)
        ]
        self.stage_out: list[tuple[str, str]] = []
        self.executable, self.stdin = self._input("executable"), self._input("stdin")
        out, err = self._target("stdout"), self._target("stderr")
        # One for each proc.
        self.stdout = self._pieces("stdout", out)
        self.stderr = self.stdout if err == out else self._pieces("stderr", err)
        self.stage_out += [
            (self._here("file_stage_out", source), self._anywhere("file_stage_out", target))
            for source, target in given.pairs("file_stage_out")
        ]
        self.clean_up = [self._here("file_clean_up", path) for path in given.words("file_clean_up")]

    def checks(self) -> tuple[FileCheck, ...]:
        wanted = (
            ("directory", self.directory, Code.BAD_DIRECTORY),
            ("stdin", self.stdin, Code.STDIN_NOT_FOUND),
            ("executable", self.executable, Code.EXECUTABLE_NOT_FOUND),
        )
        return tuple(FileCheck(name, path, code, self._given.place(name)) for name, path, code in wanted)

    def check_portable(self, scratch: str | None) -> None:
        """A staged file outside the scratch directory goes into a list, and to the top of the sandbox."""
        attribute = "file_stage_in" if "file_stage_in" in self._given else "file_stage_in_shared"
        by_name: dict[str, str] = {}
        for path in (path for _, path in self.stage_in if not (scratch and path.startswith(f"{scratch}/"))):
            if "," in path or path != path.strip():
                fault = "has a comma or a final blank in its path"
            elif (other := by_name.setdefault(basename(path), path)) != path:
                fault = f"has the name of {other!r}"
            else:
                continue
            detail = f"{path!r} {fault}, so it can reach the worker only in $(SCRATCH_DIRECTORY)"
            raise self._given.error(attribute, detail, Code.STAGE_IN_FAILED)

    def _input(self, name: str) -> str:
        if not URL.match(source := self._anywhere(name, self._given.word(name) or os.devnull)):
            return source
        self.stage_in.append((source, staged := join(self._context.directory, name)))
        return staged

    def _target(self, name: str) -> str:
        default = join(self._context.directory, name) if self._context.keeps_output else os.devnull
        return self._anywhere(name, self._given.word(name) or default)

    def _pieces(self, name: str, target: str) -> list[str]:
        """Processes that shared a file would overwrite each other, so each has its own until the end."""
        procs, nodes, _ = self._layout
        if target == os.devnull or (procs == (nodes or 1) == 1 and not URL.match(target)):
            return [target] * procs
        stem = join(self._context.directory, name)
        pieces = [f"{stem}.{number}" for number in range(nodes or procs)]
        self.stage_out += [(piece, target) for piece in pieces]
        return [f"{stem}.{NODE}"] if nodes else pieces

    def _anywhere(self, name: str, text: str) -> str:
        if not (scheme := URL.match(text)):
            return self._here(name, text)
        if scheme[0].lower() not in _SCHEMES:
            raise self._given.error(name, f"{scheme[0]} is not supported; use {', '.join(_SCHEMES)}")
        return self._bounded(name, scheme[0].lower() + text[scheme.end() :])

    def _here(self, name: str, text: str) -> str:
        return self._bounded(name, within(self.directory, self._local(name, text)))

    def _local(self, name: str, text: str) -> str:
        if not text or URL.match(text):
            raise self._given.error(name, f"{name} needs a path where it has {text!r}")
        return self._bounded(name, text)

    def _bounded(self, name: str, path: str) -> str:
        if len(path) > MAX_PATH:
            raise self._given.error(name, f"a path is longer than {MAX_PATH:,} characters")
        return path


def within(directory: str, path: str) -> str:
    # Not `normpath`: after a link, `..` is not the directory before it.
    return str(PurePosixPath(directory, path))
