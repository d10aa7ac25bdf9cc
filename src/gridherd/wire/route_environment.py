"""The variables by which a route finds its engine.

Those of the shell that set the route up are stored, as the next to start the cluster may lack them.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress

from gridherd.wire.files import replace_file
from gridherd.wire.home import Home

_SEARCH_PATHS = "PATH", "LD_LIBRARY_PATH"
_LOCATIONS = "SLURM_CONF", "SLURM_CONF_SERVER", "CONDOR_CONFIG"
# These expire, or are secret, so they are never stored.
_CREDENTIALS = "SLURM_JWT", "KRB5CCNAME", "X509_USER_PROXY", "BEARER_TOKEN_FILE"
# With this prefix, a variable sets a knob of HTCondor's, or else describes the job that it is given to.
_KNOB = "_CONDOR_"
_JOB_MARK = "_CONDOR_JOB_AD"


def engine_variables(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if name in (*_SEARCH_PATHS, *_LOCATIONS, *_CREDENTIALS)
        or (name.upper().startswith(_KNOB) and _JOB_MARK not in variables)
    }


def locations_in(variables: Mapping[str, str]) -> dict[str, str]:
    """Those that may be stored, or shown to any user."""
    return {name: value for name, value in engine_variables(variables).items() if name not in _CREDENTIALS}


def remember(home: Home, route: str, variables: Mapping[str, str]) -> bool:
    """Return whether that changed anything."""
    before = _stored(home, route)
    if (after := _overlaid(before, locations_in(variables))) != before:
        os.makedirs(home.route(route), 0o700, exist_ok=True)
        replace_file(home.route_environment(route), json.dumps(after).encode())
    return after != before


def forget(home: Home, route: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(home.route_environment(route))


def environment_of(home: Home, route: str) -> dict[str, str]:
    return _overlaid(os.environ, _stored(home, route))


def known_routes(home: Home) -> list[str]:
    """As far as that can be told without a master."""
    names = sorted(os.listdir(home.routes)) if os.path.isdir(home.routes) else []
    return [name for name in names if os.path.exists(home.route_environment(name))]


def _stored(home: Home, route: str) -> dict[str, str]:
    try:
        with open(home.route_environment(route)) as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}


def _overlaid(below: Mapping[str, str], above: Mapping[str, str]) -> dict[str, str]:
    variables = {**below, **above}
    for name in set(_SEARCH_PATHS).intersection(below, above):
        directories = f"{above[name]}:{below[name]}".split(":")
        variables[name] = ":".join(dict.fromkeys(filter(None, directories)))
    return variables
