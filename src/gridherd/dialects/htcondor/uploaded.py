"""A cluster whose inputs are uploads. Its paths are those of its submitter's machine, and only keys here."""

import os
from collections.abc import Iterator
from posixpath import basename, dirname, isabs, join, normpath, relpath
from typing import Generic, TypeVar

from gridherd.classad import quote
from gridherd.core.condor.completion import remap_text
from gridherd.dialects.htcondor.files import SAFE_NAMES, ProcFiles, parse_remaps, spool_in
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.dialects.htcondor.submit.policy import UNTIL_FETCHED
from gridherd.model.condor.ads import ProcAds, string_in
from gridherd.model.condor.columns import Columns, from_columns
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.procs import HoldCode
from gridherd.model.jobs import Job, Progress, Submission
from gridherd.model.patterns import fits_pattern
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.tasks import NO_TASKS

T = TypeVar("T")

LOGS = "UserLog", "DAGManNodesLog"


class Tree(Generic[T]):
    """Files by path. A relative one stands below the directory of whichever job asks."""

    def __init__(self) -> None:
        self.files: dict[str, T] = {}
        self._directories: dict[str, set[str]] = {}

    def add(self, path: str, file: T | None) -> None:
        """The path is normal. With no file, it is a directory's."""
        if file is None:
            self._directories.setdefault(path, set())
        else:
            self.files[path] = file
        while (parent := dirname(path) or ".") != path:
            self._directories.setdefault(parent, set()).add(basename(path))
            path = parent

    def is_in_the_way(self, path: str, *, of_directory: bool) -> bool:
        """Whether a path would be both a file and a directory."""
        parts = path.split("/")
        above = ("/".join(parts[:count]) for count in range(1, len(parts) + of_directory))
        return (not of_directory and path in self._directories) or any(p in self.files for p in above)

    def find(self, path: str, directory: str) -> Iterator[tuple[str, T | None]]:
        """All that is at a path or below it, by its name within it. None stands for a directory."""
        pending = [(key, "") for key in self._keys(path, directory)]
        while pending:
            key, name = pending.pop()
            if key in self.files:
                yield name, self.files[key]
            elif key in self._directories:
                yield name, None
                pending += ((normpath(join(key, own)), join(name, own)) for own in self._directories[key])

    def matching(self, pattern: str, directory: str) -> list[str]:
        """As a shell would, in full paths. A directory's ends in a slash."""
        found = set()
        for key in self._keys(pattern, directory):
            paths = ["/" if isabs(key) else "."]
            for part in filter(None, key.split("/")):
                paths = [
                    normpath(join(path, name))
                    for path in paths
                    for name in self._directories.get(path, ())
                    if fits_pattern(name, part) and (name[0] != "." or part[0] == ".")
                ]
            found |= {join(directory, path) + "/" * (path in self._directories) for path in paths}
        return sorted(path for path in found if path.endswith("/") or not pattern.endswith("/"))

    @staticmethod
    def _keys(path: str, directory: str) -> tuple[str, str]:
        full = normpath(join(directory, path))
        return full, relpath(full, directory)


def submitted_from(ads: ProcAds, directory: str) -> ProcAds:
    """Ads that a program has sent. If it read them from a spooled job, they get their own paths back."""
    columns = Columns(ads)
    if ads.has("submit_iwd"):
        for name in LOGS:
            columns.derive(name, [name, "SUBMIT_TransferOutputRemaps"], _own_log)
        for name in "Iwd", "Cmd", "In", "TransferOutputRemaps":
            columns.derive(name, [name, f"SUBMIT_{name}"], lambda spooled, own: own or spooled)
            columns.derive(f"SUBMIT_{name}", [], lambda: None)
    columns.derive("Iwd", ["Iwd"], lambda text: _below(directory, text))
    return columns.ads()


def _own_log(text: str | None, remaps: str | None) -> str | None:
    own = parse_remaps(string_in(remaps)).get(basename(string_in(text)))
    return quote(own) if own else text


def _below(directory: str, text: str | None) -> str:
    if text is None:
        return quote(directory)
    return quote(join(directory, path)) if (path := string_in(text)) and not isabs(path) else text


def left_until_fetched(ads: ProcAds) -> ProcAds:
    (columns := Columns(ads)).fill("LeaveJobInQueue", UNTIL_FETCHED)
    return columns.ads()


def each_proc(spec: JobSpec, id: int, owner: Identity, now: float) -> Iterator[LaunchedAd]:
    """Of a cluster that is not in the queue yet."""
    assert spec.ads
    job = Job(Submission(id, owner, now, spec, ""), Progress(NO_TASKS))
    return (LaunchedAd(JobAd(job, task), now) for task in range(1, spec.ads.count + 1))


def edits_for_spool(ad: LaunchedAd, store: str, now: float) -> dict[str, str | None]:
    """After these, the submit side touches only the proc's spool. None takes an attribute away."""
    files, remaps = ProcFiles(ad), {}
    texts = files.once_spooled(store)
    for name in SAFE_NAMES:
        if "/" in ad.stream(name) and (safe := files.sandbox_name(name)) != ad.stream(name):
            texts[name], remaps[safe] = safe, ad.stream(name)
    for name in LOGS:
        if (path := ad.stream(name)) != os.devnull:
            texts[name], remaps[basename(path)] = join(spool_in(store), basename(path)), path
    texts["SUBMIT_TransferOutputRemaps"] = (
        ";".join(filter(None, [*map(remap_text, remaps, remaps.values()), ad.text("TransferOutputRemaps")]))
        or None
    )
    edits = {name: None if text is None else quote(text) for name, text in texts.items()}
    return edits | dict.fromkeys(("StageInStart", "StageInFinish"), str(int(now)))


def edited(ads: ProcAds, edits: list[dict[str, str | None]]) -> ProcAds:
    """With each proc's edits, and without the hold under which a cluster waits for its files."""
    columns = Columns(ads)
    for name in "JobStatus", "HoldReason", "HoldReasonCode":
        columns.derive(name, [name, "HoldReasonCode"], _unless_spooling)
    ads, names = columns.ads(), {name.lower(): name for own in edits for name in own}
    kept = {name: held for name, held in {**ads.common, **ads.varying}.items() if name.lower() not in names}
    changed = {
        name: [own[name] if name in own else ads.text(name, proc) for proc, own in enumerate(edits)]
        for name in names.values()
    }
    return from_columns(ads.count, {**kept, **changed})


def _unless_spooling(text: str | None, code: str | None) -> str | None:
    return None if code == str(HoldCode.SPOOLING_INPUT.value) else text
