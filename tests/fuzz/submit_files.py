"""A submit description, up to its procs' start. Each file, command and pattern gets a made-up answer."""

from support.commands import output
from support.model import ALICE

from fuzz.furnished import cluster_on_loan, start_and_delete
from gridherd.core.admission import Submit, on_submit
from gridherd.dialects.htcondor.submit import Description, SubmitError, Surroundings, expand, plain, reports
from gridherd.dialects.htcondor.submit.reader import Reader
from gridherd.master.clusters import completed_spec
from gridherd.model.refusals import Refused
from gridherd.model.spec import Origin
from gridherd.wire import questions

# A million procs may rightly take longer than a stall.
MOST_PROCS = 50

SEEDS = [
    "arguments = \"a 'b c' $(Process)\"\nenvironment = \"A=1 B='x y'\"\ngetenv = H*, !X\nqueue 2",
    "a = 3\na = $(a)1\nb = $INT(a,%03d) $REAL(a) $CHOICE(Step, x, y) $SUBSTR(a, 0, -1) $ENV(HOME:x)\n"
    "args = $(b) $(c$(a):d) $Fpnx(b) $RANDOM_INTEGER(1, 9, 2) $EVAL(a + 1) $STRING(b) $$(Name) $$([1 + 1])",
    "if version >= 9.0\n a = 1\nelif defined b\n error : no\nelse\n warning : w\nendif\n"
    "b @=e\nx\n@e\niterate",
    "output = $(a).$(b)\nqueue 2 a, b from (\n x y\n z, w\n)\nqueue in [::2] (p q r)\n"
    "queue f matching files *",
    "include : other\ninclude command : ls -l\nqueue from table items\nqueue x from ls |",
    "request_memory = 1G, 2G\nrequest_disk = 1.5M\nrequest_cpus = 2\nrequest_licence = 1\nrank = Memory\n"
    'requirements = Machine != "node2" && Cpus > 0\nconcurrency_limits = licence:2\npriority = 3\n+Own = {1}',
    "max_retries = 2\nretry_until = 3\nperiodic_remove = time() - QDate > 9\non_exit_hold = ExitCode > 1\n"
    "allowed_job_duration = 60\ndeferral_time = 1\nkill_sig = SIGINT\ncheckpoint_exit_code = 85\nlog = l",
    "should_transfer_files = YES\ntransfer_input_files = a, b/, https://h/c\ntransfer_output_files = o\n"
    'transfer_output_remaps = "o = p"\ninitialdir = d\ninput = i\nerror = e\nstream_error = true',
    "universe = parallel\nmachine_count = 2\nshell = echo $(Node)\naccounting_group = astro\n"
    "notification = error",
    "\ufeffuniverse = local\r\nhold = \\\r\n true\r\nbatch_name = b\r\nmax_materialize = 1\r\nenv = A=1;B=2",
]
WORDS = [f"\n{name} = " for names in plain._RULES for name in names if name not in plain.IGNORED]
WORDS += [
    f"\n+{name} = "
    for name in "Cmd Iwd Args Environment JobUniverse JobStatus MinHosts RequestMemory RequestDisk KillSig "
    "DeferralTime TransferInput ConcurrencyLimits UserLog Out AcctGroup ProjectName JobNotification".split()
]
WORDS += "$( $$( $BASENAME( $RANDOM_CHOICE( $(Item) $(DOLLAR) undefined 1e308 -1 0.5 é ² {} []".split()
WORDS += ["9223372036854775807", 'real("NaN")', 'real("INF")', '"\\0"', "\nqueue "]

_ANSWERS = {
    questions.CONTENT: "0:a = 1\n",
    questions.OUTPUT: "0:b = 2\n",
    questions.MATCHES: "0:a\0b/",
    questions.SIZE: "0:1",
}


def _ask(asked):
    return ["0:a,b\n1,2" if one == "c/work/items" else _ANSWERS.get(one[0], "0:") for one in asked]


SURROUNDINGS = Surroundings(_ask, "/work", {"HOME": "/home/alice"}, "alice", 7, 1_800_000_000)


def accepts(text):
    description = Description("job.sub", text, {"executable": "/bin/job"})
    try:
        (reader := Reader(description, SURROUNDINGS)).read()
        if not 0 < reader.procs <= MOST_PROCS:
            return False
        ads = expand(description, SURROUNDINGS).ads
    except SubmitError as error:
        reports.failure(error)
        return False
    with cluster_on_loan() as cluster:
        try:
            spec = completed_spec(ads, Origin("node1", "/work"), cluster.state.settings)
            id = on_submit(cluster.state, Submit(spec, ALICE, str(cluster.state.last_job_id)), cluster.now).id
        except Refused:
            return False
        cluster.run()
        list(reports.verbose(spec.ads, id))
        output(cluster, "condor_q -nobatch")
        start_and_delete(cluster, id)
    return True
