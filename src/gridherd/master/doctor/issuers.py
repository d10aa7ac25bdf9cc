"""The check of the issuers of grid tokens."""

import asyncio

from gridherd.master.doctor.snapshot import Snapshot, failed, ok
from gridherd.model.api.findings import Finding
from gridherd.model.settings import Issuer


def issuers(snapshot: Snapshot) -> list[Finding]:
    """The keys are fetched anew, as a copy would hide an outage until it is too old."""

    async def ask_all() -> list[Finding]:
        return await asyncio.gather(*map(_keys_of, snapshot.settings.all(Issuer).values()))

    return asyncio.run(ask_all())


async def _keys_of(issuer: Issuer) -> Finding:
    from gridherd.master.issuers.fetching import NoKeys, fetch, keys_in

    check, source = f"issuer {issuer.name}", issuer.keys or issuer.url
    advice = f"check {'`keys`' if issuer.keys else 'the issuer, `url` and `ca_file`'} in its settings"
    try:
        keys = keys_in(await fetch(issuer))
    except NoKeys as error:
        return failed(check, f"cannot get keys from {source}: {error}", advice)
    if not keys:
        return failed(check, f"{source} has no public key for ES256, or for RS256 with 2,048 bits", advice)
    return ok(check, f"{len(keys)} usable {'key' if len(keys) == 1 else 'keys'} from {source}")
