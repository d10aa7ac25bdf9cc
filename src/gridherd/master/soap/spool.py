"""A job's files, on their way in and out."""

from collections.abc import AsyncIterator

from gridherd.dialects.soap.reading import MOST_BYTES
from gridherd.dialects.soap.writing import Reply
from gridherd.master.remote import files
from gridherd.master.soap.call import Call, Handle
from gridherd.model.api.problems import Problem


async def declare_file(
    call: Call,
    transaction: Handle,
    cluster_id: int,
    job_id: int,
    name: str | None,
    size: int,
    hash_type: str,
    hash: str | None,
) -> Reply:
    async with call.within(transaction) as plan:
        plan.cluster_with(cluster_id, job_id)
        checksum = files.Checksum("md5", (hash or "").strip()) if hash_type == "MD5HASH" else None
        file = files.Declaration(name or "", size, checksum, proc=(cluster_id, job_id))
        known = len(plan.transaction.uploads.all)
        (upload,) = await files.declare(call.transactions, call.access, plan.transaction, [file])
        if upload.id < known:
            raise Problem(409, "already_exists", f'"{name}" has been declared already')
        return Reply()


async def send_file(
    call: Call,
    transaction: Handle,
    cluster_id: int,
    job_id: int,
    name: str | None,
    offset: int,
    data: bytes | None,
) -> Reply:
    async def chunks() -> AsyncIterator[bytes]:
        yield data or b""

    async with call.within(transaction) as plan:
        plan.cluster_with(cluster_id, job_id)
        await files.upload_named(plan.transaction, name or "", (cluster_id, job_id)).write(offset, chunks())
        return Reply()


async def list_spool(call: Call, transaction: Handle | None, cluster_id: int, job_id: int) -> Reply:
    async with call.maybe_within(transaction) as plan:
        if plan and cluster_id in plan.clusters:
            plan.cluster_with(cluster_id, job_id)
            return Reply([(file.declared.name, file.received) for file in plan.uploads(cluster_id, job_id)])
        spool = await files.spooled(call.engine, call.access, cluster_id, job_id)
        listed = (await spool.listing(checksums=False)).files
        return Reply([(file.target, file.size) for file in listed if not file.name.endswith("/")])


async def get_file(
    call: Call,
    transaction: Handle | None,
    cluster_id: int,
    job_id: int,
    name: str | None,
    offset: int,
    length: int,
) -> Reply:
    if length < 0:
        raise Problem(422, "bad_value", "the length is negative")
    async with call.maybe_within(transaction):
        spool = await files.spooled(call.engine, call.access, cluster_id, job_id)
        data = await spool.read(name or "", offset, min(length, MOST_BYTES + 1))
    # Fewer bytes than were asked for would be taken for the file's end.
    if len(data) > MOST_BYTES:
        raise Problem(
            413, "too_large", f"a call returns up to {MOST_BYTES >> 20} MiB; fetch the file in parts"
        )
    return Reply(data)
