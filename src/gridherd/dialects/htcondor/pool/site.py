"""What a pool is told of the site's terms."""

from collections.abc import Sequence
from posixpath import join

from gridherd.classad import quote
from gridherd.dialects.htcondor.pool.literals import exact
from gridherd.dialects.htcondor.quoting import arguments_in, environment_in, join_arguments, join_environment
from gridherd.dialects.site_launch import SENT_PROGRAM, needs_prelude, under_terms
from gridherd.model.attempts import Attempt
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.jobs import Submission

# For so long a job keeps away from the workers that lacked the site's software.
SHUN_SECONDS = 300


def launch_texts(ad: JobAd, texts: dict[str, str], now: float, *, is_sent: bool) -> dict[str, str]:
    """The strings to change in a proc's ad, given those changed so far. A new `Cmd` is the worker's own."""

    def text(name: str) -> str:
        return texts.get(name) or ad.string(name, now) or ""

    spec, changed = ad.job.spec, {}
    if spec.grid is None:
        return {}
    own = environment_in(text)
    if (variables := spec.terms.variables(own)) != own:
        changed["Environment"] = join_environment(variables)
    if not needs_prelude(spec):
        return changed
    program, should = text("Cmd"), text("ShouldTransferFiles").upper()
    sent = program if is_sent and should != "NO" else ""
    # A spool travels whole, with the program in it.
    if sent and not text("SUBMIT_Iwd"):
        if "," in sent:
            raise ValueError(f"HTCondor cannot transfer a file with a comma in its path: {sent}")
        if sent not in text("TransferInput").split(","):
            changed["TransferInput"] = ",".join(filter(None, [text("TransferInput"), sent]))
    pe = ad.attempt.grant.parallel if ad.attempt else None
    words = arguments_in(text)
    script = [pe.mpi_script] if pe and pe.mpi_script else []
    argv = [*script, SENT_PROGRAM if sent else join(text("Iwd"), program), *words]
    command, *arguments = under_terms(spec, argv, variables, text("Iwd"), sent)
    return changed | {"Cmd": command, "Arguments": join_arguments(arguments)}


def lines_of_wrapped(job: Submission) -> dict[str, str]:
    group = job.spec.terms.group
    names = {"AccountingGroup": job.spec.account, "AcctGroup": group, "AcctGroupUser": job.owner.user}
    return {f"MY.{name}": exact(value) for name, value in names.items() if group and value}


def clauses_of_wrapped(job: Submission) -> list[str]:
    wanted = {"Arch": job.spec.terms.arch, "OpSys": job.spec.terms.opsys}
    return [f"TARGET.{name} == {quote(value)}" for name, value in wanted.items() if value]


def shunning(attempts: Sequence[Attempt]) -> list[str]:
    if not (hosts := sorted({host.partition(".")[0] for each in attempts for host in each.legacy.lacking})):
        return []
    is_shunned = f'stringListIMember(split(TARGET.Machine,".")[0],{exact(",".join(hosts))})'
    return [f"(!{is_shunned} || time() > {int(attempts[0].started_at) + SHUN_SECONDS})"]
