"""`make snapshots` and `make spool-fixture`."""

import sys

from gridherd import __version__
from promises import spool, surface

match sys.argv[1:]:
    case ["snapshots"]:
        for name, describe in surface.SNAPSHOTS.items():
            (surface.DIRECTORY / name).write_text(describe())
    case ["spool"]:
        (spool.DIRECTORY / f"{__version__}.sql").write_text(spool.dump())
    case _:
        sys.exit("usage: python -m promises snapshots | spool")
