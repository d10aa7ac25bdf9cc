"""What `condor_version` prints."""

import os

from gridherd.model.condor.host_ad import CONDOR_VERSION


def versions() -> str:
    machine = os.uname().machine.replace("x86_64", "X86_64")
    return f"{CONDOR_VERSION}\n$CondorPlatform: {machine}-Linux $"
