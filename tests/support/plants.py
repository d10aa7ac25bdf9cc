"""Faults to plant in the real code, which the fault simulator must find."""

from msgspec.structs import replace

from gridherd.core import control, endings, hosts, jobs, leases, links
from gridherd.host.ledger import Ledger
from gridherd.model.attempts import Cause, Grant, Outcome, Result
from gridherd.model.checkpoints import Legacy
from gridherd.model.hosts import Ended, Launch
from gridherd.spool.sqlite import Sqlite
from gridherd.spool.store import Spool

# For each plant, what the simulator must say of it.
PLANTS = {}


def found_as(pattern, near=0):
    """`near` is a seed that has found it, to shorten the search for a rare one."""
    return lambda plant: PLANTS.setdefault(plant.__name__, (plant, pattern, near))


@found_as("is lost|starts twice|one request made")
def reply_before_commit(patch):
    commit = Spool.commit

    def write_behind(spool, batch):
        commit(spool, vars(spool).get("unwritten", []))
        spool.unwritten = batch

    patch(Spool, "commit", write_behind)


@found_as("overlap", near=146)
def no_lease_margin(patch):
    patch(leases, "KILL_MARGIN", 0)
    patch(leases, "MAX_CLOCK_DRIFT", 0)


@found_as("overlap", near=328)
def unconfirmed_lease_relied_on(patch):
    on_watch = leases.on_watch

    def trusting(state, now, uptime):
        for host in state.hosts.values():
            host.lease = leases.terms_of(state)[1]
        return on_watch(state, now, uptime)

    patch("gridherd.simulator.faults.master.on_watch", trusting)


@found_as("starts twice")
def ledger_forgets_a_result_before_it_is_acknowledged(patch):
    on_report = Ledger.on_report

    def forgetful(ledger, report):
        if (is_news := on_report(ledger, report)) and isinstance(report, Ended):
            del ledger.entries[report.attempt]
        return is_news

    patch(Ledger, "on_report", forgetful)


@found_as("starts twice")
def ledger_obeys_a_repeated_launch(patch):
    on_instruction = Ledger.on_instruction
    patch(Ledger, "on_instruction", lambda self, it: on_instruction(self, it) or isinstance(it, Launch))


@found_as("starts twice")
def reboot_unnoticed(patch):
    join = hosts.on_host_joined
    patch(links, "on_host_joined", lambda state, hello, now: join(state, replace(hello, boot="same"), now))


@found_as("is lost|starts twice|one request made|overbooked|overlap")
def epoch_unchecked(patch):
    commit = Spool.commit

    def unfenced(spool, batch):
        own, spool.epoch = spool.epoch, Sqlite.locked_epoch(spool.database)
        commit(spool, batch)
        spool.epoch = own

    patch(Spool, "commit", unfenced)


@found_as("uncommitted checkpoint")
def checkpoint_counted_before_it_has_succeeded(patch):
    count = Legacy.with_checkpoints

    def hopeful(legacy, log, host):
        return count(legacy, replace(log, succeeded=log.succeeded + log.failed), host)

    patch(Legacy, "with_checkpoints", hopeful)


@found_as("overbooked")
def slots_freed_before_the_job_is_dead(patch):
    end, delete = endings.end, control.on_delete

    def hasty(state, job, tasks, by, now, force):
        running = list(job.running.values())
        delete(state, job, tasks, by, now, force=force)
        for attempt in filter(None, (state.attempt(attempt.id) for attempt in running)):
            end(state, attempt, Result(Outcome(Cause.DELETED)), now)
        jobs.settle(state, now)

    patch(control, "on_delete", hasty)


@found_as("not rerunnable")
def every_job_taken_for_rerunnable(patch):
    patch(Grant, "can_move", True)


@found_as("before job .* has ended")
def dependencies_ignored(patch):
    patch(jobs, "awaiting_predecessors", lambda state, job, tasks: jobs.NO_TASKS)


@found_as("does not end")
def lost_launch_never_sent_again(patch):
    reconcile = hosts._reconcile
    patch(hosts, "_reconcile", lambda state, attempt, _, *rest: reconcile(state, attempt, True, *rest))
