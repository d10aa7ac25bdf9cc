"""A batch scheduler that installs with pip and runs Grid Engine and HTCondor jobs unchanged.

`Client` is its Python API. The names in `__all__` are public, and every module below is private.
"""

__version__ = "0.1.0"

# Every `qsub` imports this module, so it imports nothing until a name is asked for: not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.client.api import Client
    from gridherd.client.errors import ApiError, Error, Unreachable
    from gridherd.client.transaction import Transaction
    from gridherd.model.api.files import SpooledProc
    from gridherd.model.api.grid import GridJob, Translation
    from gridherd.model.api.operations import (
        Changed,
        Command,
        Committed,
        CompletedJob,
        Expression,
        JobAds,
        NewJob,
        QsubScript,
        SubmitDescription,
        Submitted,
        Tasks,
    )
    from gridherd.model.api.queries import Event
    from gridherd.model.api.views import JobDetail, JobSummary
else:

    def __getattr__(name):
        from importlib import import_module

        if name in __all__:
            for path in "client.errors", "model.api.operations", "model.api.grid", "client.api":
                if hasattr(module := import_module(f"{__name__}.{path}"), name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "ApiError",
    "Changed",
    "Client",
    "Command",
    "Committed",
    "CompletedJob",
    "Error",
    "Event",
    "Expression",
    "GridJob",
    "JobAds",
    "JobDetail",
    "JobSummary",
    "NewJob",
    "QsubScript",
    "SpooledProc",
    "SubmitDescription",
    "Submitted",
    "Tasks",
    "Transaction",
    "Translation",
    "Unreachable",
    "__version__",
]
