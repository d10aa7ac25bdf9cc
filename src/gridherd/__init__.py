"""A batch scheduler that installs with pip and runs Grid Engine and HTCondor jobs unchanged.

`Client` is its Python API. The names in `__all__` are public, and every module below is private.
"""

__version__ = "0.1.0"

# Every `qsub` imports this module, so it imports nothing until a name is asked for: not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.client.api import Client
    from gridherd.client.errors import ApiError, Error, Unreachable
    from gridherd.client.grid import GridClient
    from gridherd.client.transaction import Transaction
    from gridherd.client.uploading import Inputs
    from gridherd.model.api.files import FileRole, SpooledFile, SpooledProc
    from gridherd.model.api.grid import GridJob, Translation
    from gridherd.model.api.operations import (
        AttributeValue,
        Changed,
        Command,
        Committed,
        DryRun,
        Expression,
        JobAds,
        NewJob,
        Obstacle,
        ProcRange,
        QsubScript,
        SubmitDescription,
        Submitted,
        Tasks,
        Unchanged,
    )
    from gridherd.model.api.queries import Event
    from gridherd.model.api.views import (
        AttemptView,
        GridTrace,
        JobDetail,
        JobState,
        JobSummary,
        StoryLine,
        TaskCounts,
    )
    from gridherd.model.attempts import Cause
    from gridherd.model.journal import EventKind
else:

    def __getattr__(name):
        from importlib import import_module

        if name in __all__:
            models = (f"model.api.{each}" for each in ("operations", "views", "files", "queries", "grid"))
            for path in "client.errors", *models, "client.api":
                if hasattr(module := import_module(f"{__name__}.{path}"), name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "ApiError",
    "AttemptView",
    "AttributeValue",
    "Cause",
    "Changed",
    "Client",
    "Command",
    "Committed",
    "DryRun",
    "Error",
    "Event",
    "EventKind",
    "Expression",
    "FileRole",
    "GridClient",
    "GridJob",
    "GridTrace",
    "Inputs",
    "JobAds",
    "JobDetail",
    "JobState",
    "JobSummary",
    "NewJob",
    "Obstacle",
    "ProcRange",
    "QsubScript",
    "SpooledFile",
    "SpooledProc",
    "StoryLine",
    "SubmitDescription",
    "Submitted",
    "TaskCounts",
    "Tasks",
    "Transaction",
    "Translation",
    "Unchanged",
    "Unreachable",
    "__version__",
]
