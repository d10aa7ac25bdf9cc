"""What stands in for the user's files when a submit description comes through the API."""

import errno
import os
from collections.abc import Mapping, Sequence

from gridherd.dialects.htcondor.uploaded import Tree
from gridherd.master.remote.uploads import Upload
from gridherd.model.patterns import fits_pattern
from gridherd.wire import questions


class SentFiles:
    """Answers a description's questions from the files that came with it and its uploads alone."""

    def __init__(self, files: Mapping[str, str], directory: str, uploads: Tree[Upload] | None = None) -> None:
        self._directory, self._uploads = directory, uploads
        self._files = {self._full(path): text for path, text in files.items()}
        self.hint = ""

    def ask(self, asked: Sequence[str]) -> list[str]:
        return [self._answer(question[0], question[1:]) for question in asked]

    def _full(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._directory, path))

    def _answer(self, kind: str, subject: str) -> str:
        text = self._files.get(self._full(subject))
        if kind == questions.OUTPUT:
            self.hint = " (the server runs no command for a description)"
            return f"{errno.EPERM}:"
        if self._uploads and kind in (questions.MATCHES, questions.SIZE):
            return self._of_uploads(self._uploads, kind, subject)
        if kind == questions.MATCHES:
            found = [path for path in sorted(self._files) if _matches(path, self._full(subject))]
            return "0:" + "\0".join(
                p if os.path.isabs(subject) else os.path.relpath(p, self._directory) for p in found
            )
        if kind == questions.CONTENT and text is None:
            self.hint = " (the server reads only the files that are sent with a description)"
            return f"{errno.ENOENT}:"
        if kind == questions.SIZE:
            return f"0:{-(-len(text or '') // 1024)}"
        return f"0:{text}" if kind == questions.CONTENT else "0:"

    def _of_uploads(self, uploads: Tree[Upload], kind: str, subject: str) -> str:
        if kind == questions.MATCHES:
            paths = uploads.matching(subject, self._directory)
            if not os.path.isabs(subject):
                paths = [os.path.relpath(p, self._directory) + "/" * p.endswith("/") for p in paths]
            return "0:" + "\0".join(paths)
        if found := [upload for _, upload in uploads.find(subject, self._directory)]:
            return f"0:{sum(-(-upload.declared.size // 1024) for upload in found if upload)}"
        return f"{errno.ENOENT}:"


def _matches(path: str, pattern: str) -> bool:
    return path.count("/") == pattern.count("/") and fits_pattern(path, pattern)
