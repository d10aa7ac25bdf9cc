"""Grid Engine 8.1.9's commands. `docs/compatibility.md` lists each deliberate difference."""

from gridherd import __version__

# Scripts look for this at the top of `-help`.
BANNER = f"SGE 8.1.9 (gridherd {__version__})"
