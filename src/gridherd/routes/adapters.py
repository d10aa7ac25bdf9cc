"""The adapter for each engine."""

from collections.abc import Callable

from gridherd.model.routing import EngineKind
from gridherd.model.settings import Route
from gridherd.routes import htcondor, slurm
from gridherd.routes.engine import Commands, Engine

_ADAPTERS: dict[EngineKind, Callable[[Route, Commands], Engine]] = {
    EngineKind.SLURM: slurm.Slurm,
    EngineKind.HTCONDOR: htcondor.HTCondor,
}


def make_engine(route: Route, commands: Commands) -> Engine:
    return _ADAPTERS[route.engine](route, commands)
