"""Completing a cluster's ads at admission, in the same way for every client."""

from gridherd.model.ads import ProcAds
from gridherd.model.settings import Settings


def complete(ads: ProcAds, settings: Settings, submit_host: str) -> ProcAds:
    """Raises `Refused`."""
    return ads
