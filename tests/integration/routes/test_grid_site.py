"""The whole gateway: a token from an issuer, RSL from afar, the example's policy, and a real HTCondor."""

import json
import shlex
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from lxml import etree
from support import issuer
from support.live import BIN, wait_until

from .pools import RoutedCluster

EXAMPLE = Path(__file__).parents[3] / "examples" / "site.toml"
CLAIMS = {"sub": "pilot-17", "wlcg_groups": ["/cms"]}
WRAP = '#!/bin/sh\necho "wrapped for $1 $2"; shift 2; exec "$@"\n'
PROGRAM = """#!/bin/sh
printf '<%s>' "$@"; echo
echo "$OSG_GRID $GLOBUS_LOCATION $OSG_SITE_NAME $LD_LIBRARY_PATH"
case $PWD in "$_CONDOR_SCRATCH_DIR"*) echo "on the worker" ;; esac
tr a-z A-Z < input > result
echo trouble >&2
exit 3
"""
HELD = "executable = /bin/true\nhold = true\nqueue"
INNER = "#!/bin/sh\ncondor_submit -terse held.sub; qsub -terse -h -b y true; qconf -am friend 2>&1\n"
DENIED = 'denied: "alice" must be manager for this operation'


class GridSite:
    """The example's paths are moved under `root`. The pool's user is alice, so she is its cms user."""

    def __init__(self, site):
        self.site, self.root = site, site.work
        serving = site.spawn(shlex.join([sys.executable, "-P", issuer.__file__, json.dumps(CLAIMS)]))
        self.issuer, self.token = serving.stdout.readline().split()
        policy = EXAMPLE.read_text().replace('"cms*"', '"ali*"')
        for top in "opt", "scratch", "var":
            policy = policy.replace(f'"/{top}/', f'"{self.root}/{top}/')
        site.sh("mkdir -p opt/site opt/osg scratch/grid var/lib/gratia/data")
        for name, text in {
            "opt/site/wrap": WRAP,
            "opt/site/mpi-start": "#!/bin/sh\n",
            "program": PROGRAM,
        }.items():
            site.write(name, text)
        more = f"""
            [route.pool]
            engine = "htcondor"
            [issuer.cms]
            url = "{self.issuer}"
            audiences = ["{issuer.AUDIENCE}"]
            map = [{{ group = "/cms", user = "alice" }}]
        """
        site.write("site.toml", policy + more)
        site.sh("chmod +x opt/site/* program; gridherd up --listen 127.0.0.1:0")
        site.sh("gridherd config apply site.toml")
        status = site.client.status()
        site.write("token", self.token + "\n")
        self._afar = {
            "GRIDHERD_URL": status["url"],
            "GRIDHERD_CA_FILE": status["ca_file"],
            "GRIDHERD_HOME": "/nonexistent",
            "BEARER_TOKEN_FILE": f"{self.root}/token",
        }

    def afar(self, command, stdin=""):
        return self.site.outcome(f"timeout 40 bash -c {shlex.quote(command)}", stdin, **self._afar)

    def records(self):
        return sorted((self.root / "var/lib/gratia/data").glob("*.xml"))


@pytest.fixture(scope="module")
def grid(as_root, pools):
    with (
        tempfile.TemporaryDirectory(prefix="grid-", dir="/tmp") as root,
        closing(RoutedCluster(Path(root), pools("htcondor"))) as site,
    ):
        yield GridSite(site)


def test_an_rsl_job_with_a_token_runs_in_the_pool_and_is_accounted_for(grid):
    site, root = grid.site, grid.root
    site.sh("gridherd config apply site.toml; gridherd doctor")
    earlier = set(grid.records())
    site.write("data", "staged\n")
    rsl = f"""&(executable = {root}/program)(arguments = one "two ""2"" words" '$(x)')
        (directory = $(SCRATCH_DIRECTORY))(queue = pool)(max_wall_time = 10)(request_disk = 2048)
        (file_stage_in = (file://{root}/data $(SCRATCH_DIRECTORY)/input))
        (file_stage_out = ($(SCRATCH_DIRECTORY)/result file://{root}/delivered))"""
    for refused, why in ("(queue = other)", "37"), ("(when_to_transfer_output = NEVER)", "when_to_transfer"):
        code, _, error = grid.afar("gridherd grid submit", rsl.replace("(queue = pool)", refused))
        assert code != 0
        assert why in error

    code, out, error = grid.afar("gridherd grid run", rsl)
    assert (code, error) == (3, "trouble\n")
    assert out.splitlines() == [
        "wrapped for --site west",
        '<one><two "2" words><$(x)>',
        f"{root}/opt/osg {root}/opt/osg/globus west {root}/opt/osg/globus/lib64",
        "on the worker",
    ]
    assert site.read("delivered") == "STAGED\n"
    assert not list((root / "scratch/grid").iterdir())

    (ad,) = wait_until(lambda: json.loads(site.pool.as_admin("condor_history -json -limit 1") or "[]"))
    wanted = {
        "AccountingGroup": "group_cms.alice",
        "maxRunTime": 600,
        "maxQTime": 72 * 3600,
        "ShouldTransferFiles": "YES",
        "WhenToTransferOutput": "ON_EXIT",
        "RequestDisk": 2048,
    }
    assert {name: ad.get(name) for name in wanted} == wanted
    assert 'Arch == "X86_64"' in ad["Requirements"]
    assert 'OpSys == "LINUX"' in ad["Requirements"]

    (path,) = wait_until(lambda: set(grid.records()) - earlier)
    record = {etree.QName(e).localname: e.text for e in etree.parse(path).iter()}
    wanted = {
        "LocalUserId": "alice",
        "GlobalUsername": f"pilot-17@{grid.issuer}",
        "VOName": "/cms",
        "ReportableVOName": "cms",
        "Queue": "pool",
        "Status": "3",
        "Njobs": "1",
    }
    assert {name: record[name] for name in wanted} == wanted
    (usage,) = json.loads(grid.afar("gridherd usage --format json")[1])
    assert (usage["user"], usage["group"], usage["jobs"]) == ("alice", "group_cms", len(earlier) + 1)

    trace = grid.afar(f"gridherd show {record['LocalJobId'].partition('.')[0]}")[1]
    for told in "pilot-17", "file_stage_out", "shared_filesystem", "condor_submit -terse", "DONE":
        assert told in trace
    for file in Path(site.home.path).rglob("*"):
        assert not file.is_file() or grid.token[-40:].encode() not in file.read_bytes(), file


def test_what_a_grid_users_job_submits_is_theirs_too(grid):
    site, root = grid.site, grid.root
    site.write("own.toml", '[site]\nqueue = "all.q"\nshared_filesystem = true')
    site.write("held.sub", HELD)
    site.write("inner", INNER)
    site.sh("chmod +x inner; gridherd config apply own.toml")
    for command in (
        f"gridherd grid run '&(executable={root}/inner)(directory={root})(environment=(PATH {BIN}:/bin))'",
        f"qrsh -now n -wd {root} -v PATH {root}/inner",
    ):
        _, out, error = grid.afar(command)
        wrapped, cluster, job, refusal = out.splitlines()
        assert (wrapped, refusal) == ("wrapped for --site west", DENIED), error
        for child in cluster.partition(".")[0], job:
            assert "wrapper: it runs under" in grid.afar(f"gridherd show {child}")[1]
            assert grid.afar(f"qdel {child}")[0] == 0


def test_the_nodes_of_a_grid_users_dag_are_theirs_too(grid):
    site = grid.site
    site.write("own.toml", '[site]\nqueue = ""\nshared_filesystem = true')
    site.write("node.sub", "executable = /bin/true\noutput = node.out\nqueue")
    site.write("one.dag", "JOB only node.sub")
    site.sh("gridherd config apply own.toml; condor_submit_dag -no_submit one.dag")
    manager = int(grid.afar("condor_submit -terse one.dag.condor.sub")[1].partition(".")[0])
    assert site.wait_for_end(manager)["state"] == "succeeded"
    assert "pilot-17" in grid.afar(f"gridherd show {manager + 1}")[1]
    assert site.read("node.out") == "wrapped for --site west\n"


def test_no_edit_and_no_universe_takes_a_grid_job_out_of_the_policy(grid):
    site = grid.site
    site.sh("gridherd config apply site.toml")
    job = grid.afar("condor_submit -terse", HELD)[1].partition(".")[0]
    edits = """maxRunTime 999999 AccountingGroup '"other"' ShouldTransferFiles '"NO"' """
    assert grid.afar(f"condor_qedit {job} {edits} && qalter -q all.q -A other {job}")[0] == 0
    shown = site.sh(f"condor_q {job} -af maxRunTime AccountingGroup ShouldTransferFiles")
    assert shown.split() == [str(48 * 3600), "group_cms.alice", "YES"]
    assert site.sh(f"qstat -j {job} | grep hard_queue_list").split()[-1] == "pool"
    assert grid.afar(f"condor_qedit {job} JobUniverse 12")[0] == 1
    for description in (
        f"universe = local\n{HELD}",
        f"+JobUniverse = 12\n{HELD}",
        f"+JobUniverse = 6 + 6\n{HELD}",
        f"{HELD}\n+JobUniverse = 12\nqueue",
    ):
        code, out, error = grid.afar("condor_submit", description)
        assert code == 1, (description, out)
        assert "universe" in error.lower()
    assert grid.afar(f"condor_rm {job}")[0] == 0
