"""Which of a proc's files go where, by its ad. Nothing here touches a file."""

from __future__ import annotations

import os
import re
from posixpath import basename, isabs, join, normpath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.model.condor.procs import Universe

if TYPE_CHECKING:
    from gridherd.transfer.errands import Errand, Item, Occasion, Sandbox

JOB_AD, MACHINE_AD = ".job.ad", ".machine.ad"
SAFE_NAMES = {"Out": "_condor_stdout", "Err": "_condor_stderr"}
URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_REMAP = re.compile(r"((?:\\.|[^\\;=])*+)(?:=((?:\\.|[^\\;])*+))?", re.DOTALL)
_ESCAPED = re.compile(r"\\([\\;=])")


def parse_remaps(text: str) -> dict[str, str]:
    """Read `name = path; ...`, in which a backslash escapes `;`, `=` and itself. A name's first counts."""
    remaps: dict[str, str] = {}
    for match in _REMAP.finditer(text):
        name, target = (_ESCAPED.sub(r"\1", (side or "").strip()) for side in match.groups())
        if name and target:
            is_url = target.startswith("file:///")
            remaps.setdefault(normpath(name), unquote(target.removeprefix("file://")) if is_url else target)
    return remaps


class ProcFiles:
    def __init__(self, ad: LaunchedAd) -> None:
        self._ad = ad
        self.iwd = join(os.path.expanduser("~"), ad.text("Iwd") or ".")
        self._keeps_paths = bool(ad.number("PreserveRelativePaths"))
        self.is_spooled = bool(ad.text("SUBMIT_Iwd"))

    def needs_sandbox(self, file_system: str) -> bool:
        """On a host with this `FileSystemDomain`."""
        should = self._ad.text("ShouldTransferFiles").upper()
        if should == "NO" or self._ad.number("JobUniverse") in (Universe.LOCAL, Universe.SCHEDULER):
            return False
        shares_files = self._ad.text("FileSystemDomain").lower() == file_system.lower()
        return should == "YES" or self.is_spooled or not shares_files

    def own_path(self, name: str) -> str:
        """Of `Cmd`, `In`, `Out` or `Err`, on the submit side."""
        path = self._ad.stream(name)
        if path in SAFE_NAMES.values():
            path = self._remaps.get(path, path)
        return join(self.iwd, path)

    def sandbox_name(self, name: str) -> str:
        """Of `Cmd`, `In`, `Out` or `Err`. One that is not transferred keeps its path."""
        if not self._is_sent(name):
            return self._ad.stream(name)
        if name == "Err" and self._is_sent("Out") and self.own_path("Err") == self.own_path("Out"):
            return SAFE_NAMES["Out"]
        return SAFE_NAMES.get(name) or basename(self._ad.text(name))

    def sandbox(
        self, directory: str, home: str, access_point: str, execution_point: str, retry: bool
    ) -> Sandbox:
        """The host's half."""
        ad, when = self._ad, self._ad.text("WhenToTransferOutput").upper()
        streams: list[Item] = [
            {"path": join(directory, name), "name": name, "optional": True} for name in self._streams()
        ]
        streamed = list(self._streams(streamed=True))
        unsent = [item for item in streams if item["name"] not in streamed]
        outputs_so_far = _optional(self._outputs(directory, keep_paths=True))
        state = [_item(directory, name, keep_path=True) for name in self._listed("TransferCheckpoint")]
        saves_at_eviction = when == "ON_EXIT_OR_EVICT"
        program = [self.sandbox_name("Cmd")] if self._is_sent("Cmd") else []
        return {
            "home": home,
            "directory": directory,
            "manifest": f"{directory}.manifest",
            "private": [JOB_AD, MACHINE_AD, *SAFE_NAMES.values(), *program],
            "access_point": access_point,
            "execution_point": execution_point,
            "urls": [_url_item(name) for name in self._listed("TransferInput") if URL.match(name)],
            "restores": retry and (saves_at_eviction or ad.number("SuccessCheckpointExitCode") is not None),
            "streamed": streamed,
            "outputs": [*self._outputs(directory, keep_paths=self._keeps_paths), *unsent],
            "outputs_of_failure": unsent,
            "success_code": int(ad.number("JobSuccessExitCode") or 0) if when == "ON_SUCCESS" else None,
            "checkpoint": [*(state or outputs_so_far), *streams],
            "at_eviction": [*outputs_so_far, *_optional(state), *streams] if saves_at_eviction else [],
        }

    def errand(self, occasion: Occasion, store: str) -> Errand:
        """The submit side's half. `store` is the directory that the cluster keeps for the proc."""
        saved = f"{store}/saved-{self._ad.node}"
        if occasion == "inputs" and self.is_spooled:
            listed: Item = {"path": self.iwd, "name": "", "only": "listed"}
            return {"send": {"items": [listed], "manifest": manifest_in(store)}}
        if occasion == "inputs":
            return {"send": {"items": self.inputs()}}
        if occasion == "restore":
            return {"send": {"items": [{"path": saved, "name": "", "optional": True}]}}
        if occasion == "save":
            return {"receive": {"directory": saved, "replace": True, "durable": True}}
        if occasion == "streams":
            return {"append": list(self._streams(streamed=True).values())}
        remaps = self._remaps | self._streams()
        return {"receive": {"directory": self.iwd, "remaps": remaps, "partial": True, "durable": True}}

    def spooling(self, store: str) -> Errand:
        return {
            "send": {"items": self.inputs()},
            "receive": {"directory": spool_in(store), "manifest": manifest_in(store), "durable": True},
        }

    def once_spooled(self, store: str) -> dict[str, str | None]:
        """The attributes that change. None makes one undefined."""
        edits: dict[str, str | None] = {"Iwd": spool_in(store), "SUBMIT_Iwd": self.iwd}
        for name in filter(self._is_sent, ("Cmd", "In")):
            edits |= {name: self.sandbox_name(name), f"SUBMIT_{name}": self._ad.text(name)}
        if remaps := self._ad.text("TransferOutputRemaps"):
            edits |= {"TransferOutputRemaps": None, "SUBMIT_TransferOutputRemaps": remaps}
        return edits

    def unspooling(self, store: str) -> Errand:
        new: Item = {"path": spool_in(store), "name": "", "only": "new"}
        return {
            "send": {
                "items": [new],
                "manifest": manifest_in(store),
                "within": spool_in(store),
                "partial": True,
            },
            "receive": {
                "directory": self._ad.text("SUBMIT_Iwd"),
                "remaps": parse_remaps(self._ad.text("SUBMIT_TransferOutputRemaps")),
                "partial": True,
                "durable": True,
            },
        }

    @property
    def _remaps(self) -> dict[str, str]:
        return parse_remaps(self._ad.text("TransferOutputRemaps"))

    def _listed(self, attribute: str) -> list[str]:
        return [name for part in self._ad.text(attribute).split(",") if (name := part.strip())]

    def _is_sent(self, name: str) -> bool:
        switch = "TransferExecutable" if name == "Cmd" else f"Transfer{name}"
        return self._ad.stream(name) != os.devnull and self._ad.number(switch) != 0

    def _streams(self, *, streamed: bool = False) -> dict[str, str]:
        """The paths on the submit side, by name in the sandbox."""
        return {
            self.sandbox_name(name): self.own_path(name)
            for name in filter(self._is_sent, SAFE_NAMES)
            if not streamed or self._ad.number(f"Stream{name}")
        }

    def _outputs(self, directory: str, *, keep_paths: bool) -> list[Item]:
        """An empty list is not the same as none."""
        if not self._ad.has_text("TransferOutput"):
            return [{"path": directory, "name": "", "only": "new", "shallow": True}]
        return [_item(directory, name, keep_path=keep_paths) for name in self._listed("TransferOutput")]

    def inputs(self) -> list[Item]:
        names = (name for name in self._listed("TransferInput") if not URL.match(name))
        items = [_item(self.iwd, name, keep_path=self._keeps_paths) for name in names]
        for name in filter(self._is_sent, ("In", "Cmd")):
            items.append(
                {"path": self.own_path(name), "name": self.sandbox_name(name), "executable": name == "Cmd"}
            )
        return items


def spool_in(store: str) -> str:
    return f"{store}/spool"


def manifest_in(store: str) -> str:
    return f"{store}/spool.manifest"


def _item(directory: str, given: str, *, keep_path: bool) -> Item:
    """After a final slash, a directory's contents are meant."""
    if keep_path and not isabs(given):
        name = normpath(given)
    else:
        name = "" if given.endswith("/") else basename(given)
    is_nameless = name == "." or (name == ".." and not keep_path)
    return {"path": join(directory, given), "name": "" if is_nameless else name}


def _optional(items: list[Item]) -> list[Item]:
    return [{**item, "optional": True} for item in items]


def _url_item(url: str) -> Item:
    return {"path": url, "name": basename(re.split("[?#]", url)[0]), "url": True}
