"""What a host remembers of itself and its master from one execd to the next."""

import secrets
from pathlib import Path

from gridherd.model.codec import Record, decode, encode
from gridherd.wire.locks import boot_id


class HostMemory(Record, frozen=True):
    kernel_boot: str = ""
    # The `boot` of `Hello`. It is random, so that it also changes if the host's files are lost.
    boot: str = ""
    token: str | None = None

    @property
    def is_of_this_boot(self) -> bool:
        return self.kernel_boot == boot_id()

    def for_this_boot(self) -> "HostMemory":
        return self if self.is_of_this_boot else HostMemory(boot_id(), secrets.token_hex(8), self.token)


def recall(path: Path) -> HostMemory:
    try:
        return decode(path.read_bytes(), HostMemory)
    except (FileNotFoundError, ValueError):
        # It is not synced, so a power cut may leave it empty. That is a new boot in any case.
        return HostMemory()


def remember(path: Path, memory: HostMemory) -> None:
    path.touch()
    # Overwritten in place, so that it needs no new block on a full disk.
    with open(path, "r+b", buffering=0) as file:
        file.write(encode(memory).ljust(256).encode())
