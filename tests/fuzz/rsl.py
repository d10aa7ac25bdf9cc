"""RSL becomes a job at three unlike sites, is admitted, and is written as a submit file."""

from msgspec.structs import replace
from support.model import ALICE, Cluster

from gridherd.core import admission
from gridherd.dialects import gram
from gridherd.dialects.htcondor.site_view import as_started
from gridherd.master.clusters import completed_spec
from gridherd.model.codec import decode, encode
from gridherd.model.refusals import Refused
from gridherd.model.settings import GLOBAL, SitePolicy
from gridherd.model.spec import JobSpec

CONTEXT = gram.Context("alice", "/home/alice", "/jobs/7", "7")
OVERRIDES = "rank requirements request_memory universe output +Own should_transfer_files transfer_input_files"

SEEDS = [
    "&(executable=/bin/true)",
    """&(rsl_substitution=(RUN $(HOME)/run)(B $(RUN)#y)) (* a comment *)(Directory=$(RUN))("EXECUTABLE"=sim)
    (arguments=plain "it's" 'a "b"' "" $(LOGNAME)#"!" ^/x//y/)(environment=(A "x;y"))(library_path=/b /c)""",
    "&(executable=a)(count=4)(job_type=mpi)(host_count=2)(xcount=2)(max_memory=9)(min_memory=1)",
    "&(executable=a)(count=2)(max_wall_time=5)(max_cpu_time=3)(stdin=i)(stdout=o)(stderr=e)(queue=all.q)",
    "&(executable=a)(two_phase=9)(dry_run=no)(expiration=5)(project=p)(condor_os=LINUX)(username=alice)",
    """&(executable=a)(scratch_dir=.)(file_stage_in=(https://h/x $(SCRATCH_DIRECTORY)/x)(file:///y y))
    (file_stage_out=(z /out/z))(file_clean_up=x)(stdout=https://h/o)""",
    '&(executable=a)(condorsubmit=(rank Memory)(requirements "Cpus > 1")("+Own" 3))(request_memory=2G)',
]
WORDS = [*OVERRIDES.split(), "$(", "(*", "*)", '""', "!=", "+(", "|(", "$$(", "999999999", "single", "é"]
WORDS += ["(file_stage_in_shared=(a b))", "(max_time=1)", "(condor_arch=x)", "(job_type=condor)", "http://["]


def _site(**policy):
    cluster = Cluster()
    cluster.configure(SitePolicy(GLOBAL, **policy))
    return cluster


SITES = [
    _site(),
    _site(allowed_overrides=tuple(OVERRIDES.split()), mpi_script="/mpi", max_run_time="1:00:00"),
    _site(shared_filesystem=False, scratch="/s", wrapper=("/wrap",), queue="all.q"),
]


def accepts(text):
    return sum(_accepts(text, site) for site in SITES) > 0


def _accepts(text, cluster):
    settings = cluster.state.settings
    try:
        spec = gram.translate(text, CONTEXT, settings.site).spec
    except gram.GramError:
        return False
    try:
        spec = replace(spec, ads=completed_spec(spec.ads, CONTEXT.origin, settings).ads)
        spec = admission.check(cluster.state, admission.Submit(spec, ALICE, ""), cluster.now).job.spec
    except Refused:
        return False
    assert decode(encode(spec), JobSpec) == spec
    gram.arguments_of(ads := as_started(spec))
    gram.describe(ads)
    return True
