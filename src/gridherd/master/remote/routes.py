"""The table of `/v1`. The router, the check of scopes and the OpenAPI document are all made from it."""

from functools import cache
from typing import Any

from aiohttp import web

from gridherd.core.roles import Role
from gridherd.master.doctor import checks
from gridherd.master.engine import Engine
from gridherd.master.grid.handlers import GRID_ROUTES
from gridherd.master.remote import config, events, file_handlers, handlers, moves, openapi, pages, tokens
from gridherd.master.remote.route import Route
from gridherd.master.reports import hosts, jobs
from gridherd.master.reports.search import search_ids, search_jobs
from gridherd.master.timeline.handler import get_timeline
from gridherd.master.usage import reports, trends
from gridherd.model.api import files, host_use, operations, queries, series, usage, views
from gridherd.model.api.config import ConfigReport, ConfigText, GridEngineDump, TomlFile
from gridherd.model.api.findings import Diagnosis
from gridherd.model.api.search import FoundIds, FoundJobs, JobFilter, JobSearch
from gridherd.model.api.timeline import Timeline, TimelineWanted
from gridherd.model.codec import encode
from gridherd.model.tokens import CreatedToken, NewToken, Scope, TokenView


async def get_document(engine: Engine, request: web.Request) -> web.Response:
    return web.json_response(text=_document())


@cache
def _document() -> str:
    return encode(openapi.document(ROUTES))


READ, SUBMIT, CONTROL, ADMIN = ((scope,) for scope in Scope)
_JOB, _TRANSACTION = "/v1/jobs/{id}", "/v1/transactions/{transaction}"
ROUTES: tuple[Route, ...] = (
    Route("GET", "/v1/openapi.json", get_document, "This document", tuple(Scope), dict[str, Any]),
    Route("GET", "/v1/status", hosts.get_status, "The master and its hosts", READ, views.ClusterStatus),
    Route("GET", "/v1/hosts", hosts.get_hosts, "Hosts' load and free resources", READ, host_use.Hosts),
    Route(
        "GET",
        "/v1/jobs",
        jobs.list_jobs,
        "Unfinished jobs, then finished ones",
        READ,
        views.JobSummary,
        query=queries.JobsWanted,
        lines=True,
    ),
    Route(
        "GET",
        "/v1/search",
        search_jobs,
        "A sorted page of the jobs that match",
        READ,
        FoundJobs,
        query=JobSearch,
    ),
    Route(
        "GET",
        "/v1/search/ids",
        search_ids,
        "The unfinished jobs that match, and that the caller may control",
        READ,
        FoundIds,
        query=JobFilter,
    ),
    Route(
        "POST",
        "/v1/jobs",
        handlers.submit,
        "Submit a job",
        SUBMIT,
        operations.Submitted,
        operations.AnyNewJob,
        201,
        names="id",
    ),
    Route(
        "POST",
        "/v1/dry-run",
        handlers.dry_run,
        "Complete and check a job, and submit nothing",
        SUBMIT,
        operations.DryRun,
        operations.AnyNewJob,
    ),
    Route(
        "POST",
        "/v1/control",
        handlers.control,
        "Hold, release, remove or edit",
        CONTROL,
        operations.Changed,
        operations.AnyControl,
    ),
    Route(
        "GET",
        "/v1/procs",
        pages.get_procs,
        "A page of the queue's ads, by job and proc",
        READ,
        queries.ProcPage,
        query=queries.ProcsWanted,
    ),
    Route(
        "GET",
        "/v1/history",
        pages.get_history,
        "A page of the history's ads, latest first",
        READ,
        queries.ProcPage,
        query=queries.ProcsWanted,
    ),
    Route(
        "GET",
        "/v1/events",
        events.get_events,
        "The events after a cursor",
        READ,
        queries.EventPage,
        query=queries.EventsWanted,
        failures=(410,),
    ),
    Route(
        "GET",
        "/v1/usage",
        reports.get_totals,
        "What finished jobs have used, by user and group",
        READ,
        usage.UsageTotals,
        query=usage.UsageWanted,
        lines=True,
    ),
    Route(
        "GET",
        "/v1/usage/records",
        reports.get_records,
        "What each run has used",
        READ,
        usage.UsageRecord,
        query=usage.RunsWanted,
        lines=True,
    ),
    Route(
        "GET",
        "/v1/usage/series",
        trends.get_series,
        "Slots in use and waiting times up to now, by user or group",
        READ,
        series.UsageSeries,
        query=series.SeriesWanted,
    ),
    Route(
        "GET",
        "/v1/timeline",
        get_timeline,
        "What ran, runs and is reserved",
        READ,
        Timeline,
        query=TimelineWanted,
    ),
    Route(
        "GET",
        "/v1/doctor",
        checks.examine,
        "Check the cluster and its site",
        ADMIN,
        Diagnosis,
        role=Role.OPERATOR,
    ),
    Route("GET", _JOB, jobs.get_job, "One job in detail", READ, views.JobDetail, query=queries.TaskWanted),
    Route(
        "GET",
        f"{_JOB}/attempts",
        jobs.list_attempts,
        "A job's attempts",
        READ,
        views.AttemptView,
        lines=True,
        query=queries.TaskWanted,
    ),
    Route("GET", f"{_JOB}/why", jobs.get_reasons, "Why a job waits", READ, views.JobReasons),
    Route(
        "GET",
        f"{_JOB}/watch",
        jobs.watch_job,
        "A job after each change, until it has ended",
        READ,
        views.JobSummary,
        lines=True,
    ),
    Route(
        "POST",
        f"{_JOB}/checkpoint",
        moves.checkpoint,
        "Checkpoint a job's running tasks",
        CONTROL,
        views.CheckpointResult,
        query=queries.TaskWanted,
        lines=True,
    ),
    Route(
        "POST",
        "/v1/transactions",
        handlers.begin,
        "Begin a transaction",
        SUBMIT + CONTROL,
        operations.TransactionStatus,
        operations.TransactionTimeout,
        201,
        names="transaction",
    ),
    Route(
        "PATCH",
        _TRANSACTION,
        handlers.extend,
        "Give it another time-out",
        SUBMIT + CONTROL,
        operations.TransactionStatus,
        operations.TransactionTimeout,
    ),
    Route(
        "POST",
        f"{_TRANSACTION}/jobs",
        handlers.submit_within,
        "Add jobs to it",
        SUBMIT,
        list[operations.Submitted],
        list[operations.AnyNewJob],
    ),
    Route(
        "POST",
        f"{_TRANSACTION}/control",
        handlers.control_within,
        "Add a hold, release, removal or edit to it",
        CONTROL,
        operations.TransactionStatus,
        operations.AnyControl,
    ),
    Route(
        "POST", f"{_TRANSACTION}/commit", handlers.commit, "Commit it", SUBMIT + CONTROL, operations.Committed
    ),
    Route("DELETE", _TRANSACTION, handlers.abort, "Abort it", SUBMIT + CONTROL, status=204),
    Route(
        "POST",
        f"{_TRANSACTION}/files",
        file_handlers.declare,
        "Declare files in a transaction",
        SUBMIT,
        list[files.FileStatus],
        list[files.NewFile],
    ),
    Route(
        "PUT",
        f"{_TRANSACTION}/files/{{file}}",
        file_handlers.upload,
        "Send a file, or the rest of it",
        SUBMIT,
        files.FileStatus,
        bytes,
        query=files.OffsetWanted,
    ),
    Route(
        "GET",
        f"{_TRANSACTION}/files/{{file}}",
        file_handlers.get_upload,
        "How much of a file has arrived",
        SUBMIT,
        files.FileStatus,
    ),
    Route(
        "GET",
        f"{_JOB}/files",
        file_handlers.list_files,
        "The spooled files of a job's procs",
        READ + SUBMIT,
        files.SpooledProc,
        lines=True,
        query=files.ProcWanted,
    ),
    Route(
        "GET",
        f"{_JOB}/procs/{{proc}}/file",
        file_handlers.download,
        "A spooled file, or with `Range` a part of it (206)",
        READ + SUBMIT,
        bytes,
        query=files.FileWanted,
        failures=(416,),
    ),
    Route(
        "DELETE",
        f"{_JOB}/procs/{{proc}}/files",
        file_handlers.mark_fetched,
        "Let a proc that has ended leave the queue, with its files",
        SUBMIT + CONTROL,
        status=204,
    ),
    *GRID_ROUTES,
    Route(
        "POST",
        "/v1/hosts/{name}/drain",
        moves.drain,
        "Close a host and move its jobs",
        ADMIN,
        views.DrainResult,
        role=Role.OPERATOR,
    ),
    Route("GET", "/v1/config", config.show, "The settings as TOML", ADMIN, ConfigText, role=Role.OPERATOR),
    Route("POST", "/v1/config", config.apply, "Apply settings", ADMIN, ConfigReport, TomlFile),
    Route(
        "POST",
        "/v1/config/gridengine",
        config.import_gridengine,
        "Import a Grid Engine cell",
        ADMIN,
        ConfigReport,
        GridEngineDump,
    ),
    Route("GET", "/v1/tokens", tokens.list_all, "Tokens in force", ADMIN, list[TokenView], role=Role.USER),
    Route(
        "POST",
        "/v1/tokens",
        tokens.create,
        "Make a token",
        ADMIN,
        CreatedToken,
        NewToken,
        201,
        role=Role.USER,
    ),
    Route(
        "DELETE",
        "/v1/tokens/{token_id}",
        tokens.revoke,
        "Revoke a token, and those that it made",
        ADMIN,
        list[TokenView],
        role=Role.USER,
    ),
)
