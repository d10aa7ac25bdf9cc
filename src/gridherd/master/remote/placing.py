"""Giving each proc of a transaction its uploads, before the commit. Planning blocks.

A proc's store is on the disk before the proc is in the queue. After a crash between the two, the next
master finds a store with no proc, and removes it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from posixpath import basename, isabs, join
from typing import TYPE_CHECKING

from gridherd.core.admission import Submit
from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.dialects.htcondor.files import SAFE_NAMES, ProcFiles, manifest_in, spool_in
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.dialects.htcondor.uploaded import LOGS, each_proc, edited, edits_for_spool
from gridherd.master.deputies.stores import Stores
from gridherd.master.remote.uploads import Upload, Uploads
from gridherd.model.api.problems import Problem
from gridherd.model.refusals import Refused
from gridherd.transfer.placing import directories_above
from gridherd.transfer.spools import BLOCK, cost_of

if TYPE_CHECKING:
    from gridherd.transfer.errands import Placement

# In one transaction, counting each proc and each of its inputs.
MOST_ENTRIES = 1_000_000
_CHARACTERS_AN_ERRAND = 2**22


@dataclass
class ProcPlan:
    store: str
    # By name in the spool. None is a directory.
    entries: dict[str, Upload | None]
    program: str
    # A proc that runs in its spool, or streams to it, might write to a file that it shares with others.
    needs_copies: bool

    @property
    def extra_bytes(self) -> int:
        """Beyond the uploads themselves: the store, the spool and the manifest, directories and copies."""
        own = (upload for upload in self.entries.values() if upload is None or self.needs_copies)
        return 3 * BLOCK + sum(cost_of(upload.declared.size if upload else 0) for upload in own)


class ClusterPlan:
    def __init__(self, event: Submit, procs: list[ProcPlan]) -> None:
        self.event, self.procs = event, procs
        used = {upload for proc in procs for upload in proc.entries.values() if upload}
        self.extra_bytes = sum(proc.extra_bytes for proc in procs)
        self.bytes = sum(cost_of(upload.declared.size) for upload in used) + self.extra_bytes


def plan(uploads: Uploads, events: list[Submit], stores: Stores, now: float) -> dict[int, ClusterPlan]:
    """Raises `Problem`."""
    for upload in uploads.all:
        upload.settle()
    plans, entries = {}, 0
    for event in events:
        spec, id, procs, edits = event.spec, event.id, [], []
        assert id and spec.ads and spec.origin
        for ad in each_proc(spec, id, event.owner, now):
            store = stores.path(event.owner, id, ad.proc_id + 1)
            proc, own = _plan_proc(uploads, id, ad, spec.origin.directory, store, now)
            procs.append(proc)
            edits.append(own)
            if (entries := entries + 1 + len(proc.entries)) > MOST_ENTRIES:
                raise Problem(413, "too_large", f"a transaction may spool {MOST_ENTRIES:,} procs and inputs")
        try:
            spec = spec_of(edited(spec.ads, edits), spec.origin)
        except Refused as refusal:
            raise Problem.of(refusal) from None
        plans[id] = ClusterPlan(replace(event, spec=spec), procs)
    return plans


def _plan_proc(
    uploads: Uploads, id: int, ad: LaunchedAd, directory: str, store: str, now: float
) -> tuple[ProcPlan, dict[str, str | None]]:
    files, label, own = ProcFiles(ad), f"job {id}.{ad.proc_id}", uploads.trees.get((id, ad.proc_id))
    edits, program = edits_for_spool(ad, store, now), ""
    entries = dict(own.find(".", directory)) if own else {}
    for item in files.inputs():
        path = item["path"]
        # SOAP's clients declare a file by its last name, whatever path the ad has.
        found = own and (list(own.find(path, files.iwd)) or list(own.find(basename(path), files.iwd)))
        if found := found or list(uploads.trees[None].find(path, directory)):
            entries |= {join(item["name"], name).rstrip("/"): upload for name, upload in found}
            program = item["name"] if item.get("executable") else program
        elif item.get("executable") and isabs(ad.text("Cmd")) and not ad.number("TransferExecutable"):
            # It is a program of the host's. A description would have been refused for lack of it.
            edits |= {"Cmd": edits["SUBMIT_Cmd"], "TransferExecutable": "false"}
        else:
            raise Problem(409, "missing_file", f'{label} needs "{path}", which has not been declared')
    entries.pop("", None)
    logs = [basename(ad.text(name)) for name in LOGS]
    for name in entries:
        if ".." in name.split("/"):
            raise Problem(422, "bad_file_name", f'the input "{name}" of {label} leads out of its directory')
        if name in logs or any(map(entries.get, directories_above(name))):
            raise Problem(422, "bad_file_name", f'the input "{name}" of {label} clashes with another file')
    streams_into_input = any(ad.number(f"Stream{name}") and ad.text(name) in entries for name in SAFE_NAMES)
    return ProcPlan(store, entries, program, streams_into_input or not _has_sandbox(ad)), edits


def _has_sandbox(ad: LaunchedAd) -> bool:
    (files := ProcFiles(ad)).is_spooled = True
    return files.needs_sandbox("")


def errands(procs: list[ProcPlan], uploads: str) -> Iterator[list["Placement"]]:
    """For the courier, who finds the uploads in that directory."""
    share: list[Placement] = []
    size = 0
    for proc in procs:
        entries = {
            name: f"{uploads}/{upload.id}" if upload else None for name, upload in proc.entries.items()
        }
        share.append(
            {
                "store": proc.store,
                "spool": spool_in(proc.store),
                "manifest": manifest_in(proc.store),
                "entries": entries,
                "program": proc.program,
                "needs_copies": proc.needs_copies,
            }
        )
        size += 4 * len(proc.store) + sum(len(name) + len(uploads) for name in entries)
        if size > _CHARACTERS_AN_ERRAND or proc is procs[-1]:
            yield share
            share, size = [], 0
