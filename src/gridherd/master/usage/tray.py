"""The hidden directory in which usage records wait, until a rename shows each to the collector.

It is inside the records' directory, since a rename cannot leave a file system. Every call blocks.

Each master has a tray of its own, and takes over its predecessor's by renaming it. One that wakes up
in the middle of a batch, after it was replaced, then finds no files to show and none of ours to spoil.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gridherd.wire.files import sync_path


class Tray:
    def __init__(self, directory: str, cluster: str, epoch: int) -> None:
        self._directory, self._prefix = Path(directory), f"gridherd.{cluster}."
        self._path = self._directory / f".{self._prefix}{epoch:09}"

    def fill(self, records: Iterable[tuple[int, str]]) -> list[int]:
        """Replace what it holds with these, by position, and sync them."""
        self._take_over()
        self._path.mkdir(0o700, exist_ok=True)
        for leftover in self._path.iterdir():
            leftover.unlink()
        positions = []
        for position, text in records:
            (self._path / str(position)).write_bytes(text.encode())
            positions.append(position)
        # Once all are written, the file system can sync them together.
        for position in positions:
            sync_path(self._path / str(position))
        self.sync()
        return positions

    def holds(self) -> list[int] | None:
        """None if it is gone, while its directory is there."""
        self._take_over()
        try:
            return sorted(int(name) for name in os.listdir(self._path) if name.isdecimal())
        except FileNotFoundError:
            if self._directory.is_dir():
                return None
            raise

    def show(self, positions: list[int]) -> tuple[int, OSError | None]:
        """Return how many were shown, and why not the next."""
        for count, position in enumerate(positions):
            try:
                os.rename(self._path / str(position), self._directory / f"{self._prefix}{position:012}.xml")
            except OSError as error:
                return count, error
        return len(positions), None

    def sync(self) -> None:
        sync_path(self._path)
        sync_path(self._directory)

    def put_away(self) -> None:
        with suppress(OSError):
            self._path.rmdir()

    def _take_over(self) -> None:
        """Any before the latest are what replaced masters have filled in vain."""
        earlier = sorted(path for path in self._directory.glob(f".{self._prefix}*") if path < self._path)
        if earlier and not self._path.exists():
            earlier.pop().rename(self._path)
            self.sync()
        for path in earlier:
            shutil.rmtree(path, ignore_errors=True)
