"""`condor_submit -spool` with a token.

The cluster waits in a transaction, into which the command uploads its inputs. It commits, and then sends its
request again, and the transaction's receipt shows that it is done.
"""

import asyncio
import hashlib
import secrets
import time

from gridherd.core import admission
from gridherd.core.admission import Submit
from gridherd.dialects.htcondor.files import ProcFiles
from gridherd.dialects.htcondor.uploaded import each_proc
from gridherd.master.clusters import completed_spec, reserve_id
from gridherd.master.commands.call import Call
from gridherd.master.remote.handlers import TRANSACTIONS
from gridherd.master.remote.operations import submitted
from gridherd.model.condor.ads import ProcAds
from gridherd.model.jobs import Job
from gridherd.model.spec import Origin

# The command reads all its files once before its first call.
TIMEOUT = 1800
# So that no request of another kind can claim the number that is reserved for one of these.
_SALT = secrets.token_hex(16)


class Spooling:
    def __init__(self, call: Call) -> None:
        self._call, self._transactions = call, call.app[TRANSACTIONS]
        self._id = hashlib.sha256(ascii((call.caller.uid, call.invocation.key)).encode()).hexdigest()[:32]

    async def committed(self) -> Job | None:
        receipt = await self._transactions.receipt(self._call.access, self._id)
        return await self._call.engine.job(receipt.submitted[0].id) if receipt and receipt.submitted else None

    def reserve_id(self) -> int:
        return reserve_id(self._call.engine, self._call.caller, _SALT + self._id)

    async def begin(self, cluster: int, ads: ProcAds, origin: Origin) -> list[str]:
        """Return the transaction's id, and the paths to upload. Raises `Refused` and `Problem`."""
        engine, owner, transactions = self._call.engine, self._call.caller, self._transactions
        spec = await asyncio.to_thread(completed_spec, ads, origin, engine.state.settings)
        admission.checked(engine.state, spec, owner)
        procs = each_proc(spec, cluster, owner, time.time())
        paths = await asyncio.to_thread(
            lambda: {item["path"] for ad in procs for item in ProcFiles(ad).inputs()}
        )
        # The procs' stores come before the commit, so no later master may give the number out again.
        await transactions.take_ids(self._call.access, 0)
        if not transactions.is_open(self._id):
            transaction = transactions.begin(self._call.access, TIMEOUT, self._id)
            event = Submit(spec, owner, f"transaction:{cluster}", id=cluster)
            transactions.add_jobs(transaction, [(event, submitted(cluster, spec, []))])
            transaction.uploads.clusters.add(cluster)
            transaction.when_over.append(self._forget_id)
        return [self._id, *sorted(paths)]

    def _forget_id(self, _: bool) -> None:
        self._call.engine.state.reserved_ids.pop((self._call.caller.uid, _SALT + self._id), None)
