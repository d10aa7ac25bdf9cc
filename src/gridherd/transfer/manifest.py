"""What a directory held before a proc ran in it, so that what is new or changed can be told."""

import json
import os

Stamp = list[int]
_DIRECTORY: Stamp = []


def stamp_of(found: os.stat_result, *, is_directory: bool = False) -> Stamp:
    return _DIRECTORY if is_directory else [found.st_mtime_ns, found.st_size]


def write(path: str, directory: str, *, durable: bool = False) -> None:
    stamps, pending = {}, [""]
    while pending:
        with os.scandir(f"{directory}/{(prefix := pending.pop())}") as entries:
            for entry in entries:
                if is_directory := entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    backdate(entry.path)
                stamps[prefix + entry.name] = stamp_of(os.lstat(entry.path), is_directory=is_directory)
    save(path, stamps, durable=durable)


def save(path: str, stamps: dict[str, Stamp], *, durable: bool = False) -> None:
    with open(path, "w") as file:
        json.dump(stamps, file)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def read(path: str) -> dict[str, Stamp]:
    with open(path) as file:
        return dict(json.load(file))


def backdate(path: str) -> None:
    """File times are coarse, and a change made in the same tick would go unseen."""
    found = os.lstat(path)
    os.utime(path, ns=(found.st_atime_ns, found.st_mtime_ns - 2 * 10**9), follow_symlinks=False)
