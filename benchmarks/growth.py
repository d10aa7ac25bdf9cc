"""Each main operation at a usual size and at ten times that, in processor time.

A scene builds one situation of size `n` on a fresh master, and times operations in it. Each says how its work
grows with `n`, and is flagged if its time grows over twice as fast. Arguments choose scenes by name.
"""

import argparse
import io
import json
import os
import tempfile
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import uvloop
from embedded import Master, spec_of
from msgspec.structs import replace

from gridherd.dialects import gram
from gridherd.dialects.htcondor.dag import run as dag
from gridherd.dialects.htcondor.dag.parser import parse_dag
from gridherd.dialects.htcondor.event_log.reading import EventReader
from gridherd.host.errands import Chore, Errand, Planner
from gridherd.host.flights import Over
from gridherd.host.route import RouteState
from gridherd.master.retention import needed_by
from gridherd.model.attempts import Attempt, AttemptId, Cause, Grant, Outcome, Share
from gridherd.model.hosts import Acknowledge, Launch
from gridherd.model.routing import Allocation
from gridherd.model.settings import SitePolicy
from gridherd.model.spec import Identity, JobSpec
from gridherd.spool import backup, restoring, retention
from gridherd.wire.home import Home

# What ten times the size does to the work.
FLAT, LINEAR = 1, 10
TOLERANCE = 2
# Below this many seconds a ratio is mostly noise.
NEGLIGIBLE = 0.02
# Of an operation that is too quick to be timed once.
REPEATS = 30

Scene = Callable[[Master, int], Awaitable[None]]
SCENES: dict[Scene, int] = {}
_timings: list[tuple[str, int, float]] = []


def scene(usual_size: int) -> Callable[[Scene], None]:
    return lambda play: SCENES.update({play: usual_size})


@contextmanager
def timed(operation: str, growth: int) -> Iterator[None]:
    began = time.process_time()
    yield
    _timings.append((operation, growth, time.process_time() - began))


async def once(master: Master, line: str, growth: int = LINEAR, **how: Any) -> None:
    with timed(line if len(line) < 50 else f"{line[:44]} ...", growth):
        await master.run(line, **how)


async def often(master: Master, line: str, growth: int = FLAT) -> None:
    """`{}` counts from 1."""
    with timed(f"{line}, {REPEATS} times", growth):
        for number in range(1, REPEATS + 1):
            await master.run(line.format(number))


async def fetch(master: Master, path: str, growth: int) -> None:
    with timed(f"GET /v1/{path}", growth):
        await master.get(path)


async def page_through(master: Master, path: str) -> None:
    with timed(f"paging through /v1/{path}", LINEAR):
        page = json.loads(await master.get(path))
        while page["next"] and page.get("more", True):
            page = json.loads(await master.get(f"{path}&after={page['next']}"))


async def configure(master: Master, text: str) -> None:
    await master.post("config", {"path": "site.toml", "text": text})


async def condor_submit(master: Master, text: str) -> None:
    (path := Path(master.home.path, "job.sub")).write_text(f"executable = /bin/true\n{text}\n")
    await master.run(f"condor_submit {path}")
    await master.settle()


async def restart(master: Master) -> None:
    await master.stop()
    with timed("restart", LINEAR):
        await master.start()


def named(how_many: int, options: str = "") -> Iterator[JobSpec]:
    spec = spec_of(options)
    return (replace(spec, name=f"job{number}") for number in range(how_many))


def words(template: str, numbers: range, between: str = " ") -> str:
    return between.join(template.format(number) for number in numbers)


@scene(2000)
async def long_queue(master: Master, n: int) -> None:
    await master.join(1, 8)
    with timed("admitting separate jobs", LINEAR):
        await master.fill(named(n))
    for line in "qsub -b y job", "qsub -hold_jid job{} -b y job", "qstat -j 10{}", "qstat -j job10{}":
        await often(master, line)
    await once(master, "condor_q 1")
    for line in "qhold 10{}", "qrls 10{}", "qalter -p -1 10{}", "qdel 10{}", "condor_q 11{}", "qconf -ao u{}":
        await often(master, line)
    with timed(f"a job ends, {REPEATS} times", FLAT):
        await master.end_singly(REPEATS)
    for line in (
        "qstat",
        "qstat -xml",
        "qstat -f",
        "qstat -s r",
        "condor_q",
        "qhold *",
        "qrls *",
        "qalter -p -2 *",
    ):
        await once(master, line)
    for path in "jobs", "search", "timeline":
        await fetch(master, path, LINEAR)
    await once(master, "qhold " + words("{}", range(1200, 1200 + n // 4)))
    await once(master, "qdel " + words("job{}", range(1200, 1200 + n // 4)))
    await once(master, "qdel *")


@scene(2000)
async def long_history(master: Master, n: int) -> None:
    await master.join(4, 50)
    await master.fill(named(n))
    with timed("running separate jobs", LINEAR):
        await master.drain()
    for line in "qacct -j {}", "qacct -j job{}", "qsub -hold_jid_ok job{} -b y job", "qstat", "qsub -b y job":
        await often(master, line)
    with timed(f"a job ends, {REPEATS} times", FLAT):
        await master.end_singly(REPEATS)
    for line in "qacct -o", "qacct -j job1*0":
        await once(master, line)
    for path in "jobs?finished=100", "jobs/1", "events?job=1":
        await fetch(master, path, LINEAR if "events" in path else FLAT)
    for path in "usage", "usage/series", "timeline":
        await fetch(master, path, LINEAR)
    await page_through(master, "events?limit=200")
    spool, copy = master.engine.spool, io.BytesIO()
    with timed("backup", LINEAR):
        backup.write_backup(master.home, spool.database.snapshot, copy, is_live=True)
    os.mkdir(elsewhere := f"{master.home.path}/restored")
    with timed("restore", LINEAR):
        restoring.restore(Home(elsewhere), io.BytesIO(copy.getvalue()), None, force=True)
    with timed("retention", LINEAR):
        after: int | None = 0
        is_needed = needed_by(master.engine.state)
        while after is not None:
            _, after = retention.prune(spool, after, time.time() + 1, is_needed)


@scene(2000)
async def history_of_namesakes(master: Master, n: int) -> None:
    await master.join(4, 50)
    await master.fill([spec_of("-N step")] * n)
    await master.drain()
    await often(master, "qsub -hold_jid_ok step -b y job")
    await often(master, "condor_history -limit 1")


@scene(1000)
async def arrays(master: Master, n: int) -> None:
    await master.join(1, 100)
    await often(master, f"qsub -h -t 1-{1000 * n} -b y job")
    await master.run("qdel *")
    job = (await master.run(f"qsub -terse -t 1-{n} -b y job")).partition(".")[0]
    with timed("running an array", LINEAR):
        await master.drain()
    await once(master, f"qacct -j {job}")
    await master.fill([spec_of(f"-N first -t 1-{n}"), spec_of(f"-hold_jid_ad first -t 1-{n}")])
    with timed("running two with -hold_jid_ad", LINEAR):
        await master.drain()


@scene(500)
async def scattered_tasks(master: Master, n: int) -> None:
    await master.fill([spec_of(f"-t 1-{4 * n}")] * 3)
    await once(master, f"qdel 1.1-{4 * n}:4")
    await once(master, f"qhold 1.3-{4 * n}:4")
    await once(master, "qhold " + words("2.{}", range(1, n, 2)))
    await once(master, "qrls " + words("2.{}", range(1, n, 2)))
    await once(master, "qdel " + words("3.{}", range(1, n, 2)))
    await once(master, "qstat")
    await master.run("qdel 2 3")
    await master.join(1, 100)
    with timed("running those between the gaps", LINEAR):
        await master.drain()


@scene(1000)
async def scattered_failures(master: Master, n: int) -> None:
    await master.join(1, 20)
    running = master.engine.state.bookings
    for what, submit in {
        "tasks go into error": partial(master.fill, [spec_of(f"-t 1-{n}")]),
        "procs are held": partial(condor_submit, master, f"on_exit_hold = ExitCode != 0\nqueue {n}"),
    }.items():
        await submit()
        with timed(f"a tenth of the {what}", LINEAR):
            while running:
                await master.end([id for id in running if id.task % 10 == 0], code=100)
                await master.end([id for id in running if id.task % 10])


@scene(500)
async def dependencies(master: Master, n: int) -> None:
    plain = spec_of("")

    def after(jobs: object, flag: str = "-hold_jid") -> Any:
        return spec_of(f"{flag} {jobs}").dependencies

    chain = [plain, *(replace(plain, dependencies=after(id, "-hold_jid_ok")) for id in range(1, n))]
    with timed("admitting a chain", LINEAR):
        await master.fill(chain)
    await once(master, "qstat -r")
    await once(master, "qalter -p -1 *")
    with timed("a failure cancels the chain", LINEAR):
        await master.run("qdel 1")
    with timed("admitting a fan out and in, by name", LINEAR):
        await master.fill([spec_of("-N a"), *[spec_of("-N b -hold_jid a")] * n, spec_of("-N c -hold_jid b")])
    await once(master, "qsub -hold_jid " + words("{}", range(n + 2, 2 * n + 2), ",") + " -b y job")
    await often(master, "qstat -j a", LINEAR)
    await master.join(1, 100)
    with timed("running the fan", LINEAR):
        await master.drain()


@scene(100)
async def namesakes(master: Master, n: int) -> None:
    """Each waits for all before it, so the work is the square."""
    with timed("admitting a chain by one name", LINEAR**2):
        await master.fill([spec_of("-N step -hold_jid step")] * n)
    await master.join(1, 1)
    with timed("running it", LINEAR**2):
        await master.drain()


@scene(100)
async def many_hosts(master: Master, n: int) -> None:
    with timed("all join at once", LINEAR):
        await master.join(n, 8)
    with timed("filling them", LINEAR):
        await master.fill([spec_of(f"-l h_rt=3600 -t 1-{9 * n}")])
    with timed(f"a task ends, {REPEATS} times", FLAT):
        await master.end_singly(REPEATS)
    await often(master, "qsub -b y job")
    for line in "qhost", "qhost -q -j", "qstat -f", "qstat -F", "qstat -g c", "qstat -j 2", "condor_status":
        await once(master, line)
    for line in "qmod -d *", "qmod -e *", "qconf -mattr queue seq_no 1 all.q":
        await once(master, line)
    with timed("one more host joins", LINEAR):
        await master.join(1, 8)
    await once(master, "qmod -d " + words("all.q@node{}", range(n)))
    await often(master, "qmod -e all.q@node{}")
    for path in "hosts", "status", "timeline":
        await fetch(master, path, LINEAR)
    await restart(master)


@scene(50)
async def wide_jobs(master: Master, n: int) -> None:
    await master.join(n, 2)
    with timed("starting one on all hosts", LINEAR):
        await master.fill([spec_of(f"-pe mpi {2 * n} -l h_rt=3600")])
    with timed("reserving for the next", LINEAR):
        await master.fill([spec_of(f"-pe mpi {2 * n} -R y")])
    for line in "qstat -g t", "qstat -f", "qstat -j 1,2", "qhost -j", "qdel -f 1 2":
        await once(master, line)
    with timed("starting one of the parallel universe", LINEAR):
        await condor_submit(master, f"universe = parallel\nmachine_count = {2 * n}\nqueue")
    with timed("its nodes end", LINEAR):
        await master.end([*master.engine.state.bookings, *master.engine.state.jobs[3].parts])


@scene(15)
async def advance_reservations(master: Master, n: int) -> None:
    await master.join(20, 8)
    for day in range(n):
        await master.run(
            f"qrsub -a {time.strftime('%Y%m%d%H%M', time.gmtime(time.time() + 86400 * (day + 1)))} -d 600"
        )
    with timed("one more", LINEAR):
        await master.run("qrsub -d 600")
    await often(master, "qsub -b y job", LINEAR)
    await once(master, "qrstat")
    await once(master, "qrdel " + words("{}", range(1, n)))


@scene(2000)
async def many_running(master: Master, n: int) -> None:
    await master.join(20, n // 20)
    await master.fill(named(n, "-l h_rt=3600"))
    with timed("ten more hosts join, one by one", FLAT):
        for _ in range(10):
            await master.join(1, 1)
    await often(master, "qconf -ao u{}")
    await often(master, "qconf -au u{} staff", LINEAR)
    await once(master, "qconf -mattr queue seq_no 1 all.q")
    with timed(f"a job ends, {REPEATS} times", FLAT):
        await master.end_singly(REPEATS)
    await restart(master)
    await once(master, "qdel -f *")


@scene(500)
async def running_array(master: Master, n: int) -> None:
    await master.join(10, n // 10)
    await master.fill([spec_of(f"-t 1-{n}"), spec_of(f"-hold_jid_ad 1 -l arch=none -t 1-{n}")])
    running = list(master.engine.state.bookings)
    with timed("every other task ends", LINEAR):
        await master.end(running[::2])
    with timed(f"one between them ends, {REPEATS} times", FLAT):
        await master.end_singly(REPEATS)
    await once(master, "qdel " + words("1.{}", range(n // 2, n, 2)))
    await once(master, "qdel -f 1")


@scene(50)
async def many_users(master: Master, n: int) -> None:
    await master.join(20, 8)
    await configure(master, '[quota.each]\nlimit = ["users {*} to slots=2"]')
    users = [Identity(5000 + number, f"user{number}", 100, "users") for number in range(2 * n)]
    with timed("admitting and starting their jobs", LINEAR):
        await master.fill(named(10 * n), users * 5)
    with timed(f"a job ends, {REPEATS} times", LINEAR):
        await master.end_singly(REPEATS)
    await once(master, "qquota -u *")
    await once(master, "qdel -u * " + words("{}", range(5 * n, 10 * n)))


@scene(100)
async def many_classes(master: Master, n: int) -> None:
    await master.join(20, 2)
    specs = [spec_of(f"-l h_rt={600 + number},mem_free={1 + number}K") for number in range(n)]
    with timed("admitting unlike requests", LINEAR):
        await master.fill(specs)
    with timed(f"a job ends, {REPEATS} times", LINEAR):
        await master.end_singly(REPEATS)
    await once(master, f"qstat -j {n}")


@scene(50)
async def many_quota_rules(master: Master, n: int) -> None:
    await master.join(n, 8)
    await configure(
        master, "[quota.each]\nlimit = [" + words("'users user{} to slots=2'", range(n), ",") + "]"
    )
    with timed("ten users' first jobs, as hosts and rules grow", LINEAR):
        await master.fill(
            named(10), [Identity(5000 + at, f"user{at}", 100, "users") for at in range(n - 10, n)]
        )


@scene(200)
async def many_settings(master: Master, n: int) -> None:
    await master.join(20, 8)
    tables = "[project.p{0}]\nacl = ['s{0}']\n[userset.s{0}]\nentries = ['u{0}']\n[user.u{0}]\nfshare = 1\n"
    hosts = "[host.h{0}.complex_values]\nslots = 4\n[hostgroup.'@g{0}']\nhostlist = ['h{0}']\n"
    rules = words("'users u{} to slots=2'", range(n), ",")
    with timed("applying a TOML file", LINEAR):
        await configure(master, words(tables + hosts, range(n)) + f"[quota.each]\nlimit = [{rules}]")
    await fetch(master, "config", LINEAR)
    files = {f"h{number}": f"hostname x{number}\ncomplex_values slots=16\n" for number in range(n)}
    slots = words("[x{}=16]", range(n), ",")
    files |= {"q": f"qname b.q\nhostlist {words('x{}', range(n))}\nslots 1,{slots}\n"}
    files |= {"c": words("r{0} s{0} INT <= YES YES 0 0", range(n), "\n")}
    with timed("importing a Grid Engine cell", LINEAR):
        await master.post("config/gridengine", {"files": files})
    for line in "qconf -sc", "qconf -sq b.q", "qconf -au " + words("v{}", range(n), ",") + " s1":
        await once(master, line)
    await once(master, "qconf -ao " + words("v{}", range(n), ","))
    await once(master, "qconf -duser " + words("u{}", range(n // 2), ","))
    await once(master, "qsub -b y job")


@scene(1000)
async def one_cluster(master: Master, n: int) -> None:
    with timed("condor_submit, queue N", LINEAR):
        await condor_submit(
            master, f"arguments = $(Process)\nperiodic_remove = time() - QDate > 86400\nqueue {n}"
        )
    for line in "condor_q", "condor_q -nobatch", "condor_q -af Args", "condor_qedit 1 Size ProcId":
        await once(master, line)
    await page_through(master, "procs?attributes=Args&limit=100")
    await often(master, "condor_q 1.{}")
    await often(master, "condor_qedit 1.{} Size 1")
    for command in "condor_hold", "condor_release", "condor_rm":
        await once(master, f"{command} " + words("1.{}", range(0, n, 2)))
    await once(master, "condor_hold -constraint ProcId%4==1")
    await once(master, "condor_release 1")
    await master.join(1, 100)
    with timed("running the procs between the gaps", LINEAR):
        await master.drain()
    await once(master, "condor_history")
    await page_through(master, "history?attributes=Args&limit=100")


@scene(200)
async def submit_files(master: Master, n: int) -> None:
    for name, text in {
        "a queue statement each": words("arguments = {}\nqueue", range(n), "\n"),
        "queue from a list": "arguments = $(x)\nqueue x from (\n" + words("{}", range(10 * n), "\n") + "\n)",
        "a request each": f"request_memory = 1 + $(Process)\nqueue {n}",
        "many attributes": words("+Name{0} = {0}", range(n), "\n") + "\nqueue",
        "a long environment": 'environment = "' + words("V{0}={0}", range(5 * n)) + '"\nqueue',
    }.items():
        with timed(f"condor_submit, {name}", LINEAR):
            await condor_submit(master, text)


@scene(500)
async def transactions(master: Master, n: int) -> None:
    description = "executable = /bin/true\narguments = {}\nperiodic_remove = time() - QDate > 86400\nqueue"
    for name, job in {
        "commands": lambda at: {"format": "command", "command": ["job", str(at)]},
        "descriptions with a policy": lambda at: {"format": "htcondor", "text": description.format(at)},
    }.items():
        with timed(f"{name} in one transaction", LINEAR):
            path = f"transactions/{(await master.post('transactions', {}))['id']}"
            await master.post(f"{path}/jobs", list(map(job, range(n))))
            await master.post(f"{path}/commit")
            await master.settle()
    await page_through(master, "procs?attributes=Args&limit=50")
    with timed("single holds in one transaction", LINEAR):
        path = f"transactions/{(await master.post('transactions', {}))['id']}"
        for id in range(n + 1, n + n // 10):
            await master.post(f"{path}/control", {"action": "hold", "ids": [str(id)]})
        await master.post(f"{path}/commit")
    for line in "condor_q -nobatch", "condor_qedit -constraint ProcId==0 Size 1", "condor_hold -all":
        await once(master, line)
    await restart(master)
    await once(master, "condor_rm -all")


@scene(2000)
async def long_texts(master: Master, n: int) -> None:
    for name, line, how in (
        ("script", "qsub job.sh", {"files": {"job.sh": "echo a line of the script\n" * 10 * n}}),
        (
            "list of directives",
            "qsub job.sh",
            {"files": {"job.sh": words("#$ -v V{}=1\n", range(n // 4), "")}},
        ),
        ("environment", "qsub -V -b y job", {f"V{number}": "value" for number in range(n)}),
        ("command line", "qsub -b y job " + words("{}", range(n // 4)), {}),
    ):
        with timed(f"qsub with a long {name}", LINEAR):
            await master.run(line, **how)
    await once(master, "qstat -j 1,2,3,4")
    rsl = f"&(executable=/bin/true)(arguments={words('a{}', range(n // 10))})"
    with timed("translating long RSL", LINEAR):
        environment = f"(environment={words('(V{} x)', range(n // 10))})"
        gram.translate(
            rsl + environment, gram.Context("ann", "/home/ann", "/jobs/7", "7"), SitePolicy("site")
        )


@scene(1000)
async def dags(master: Master, n: int) -> None:
    nodes, inner = words("JOB n{} job.sub\n", range(n), ""), words("n{}", range(1, n - 1))
    for shape, links in {
        "deep": "".join(f"PARENT n{a} CHILD n{b}\n" for a, b in pairwise(range(n))),
        "wide": f"PARENT n0 CHILD {inner}\nPARENT {inner} CHILD n{n - 1}\nCATEGORY ALL_NODES c\nMAXJOBS c 9",
    }.items():
        with timed(f"reading and running a {shape} DAG", LINEAR):
            files = {"dag": nodes + links}
            run = dag.Run(parse_dag(["dag"], files.__getitem__), dag.Rules())
            while node := run.next_node():
                run.apply(dag.Began(node.name))
                run.apply(dag.Ended(node.name, 0))
            assert run.exit_code == 0


@scene(2000)
async def event_logs(master: Master, n: int) -> None:
    with timed("writing a cluster's events to one log", LINEAR):
        await condor_submit(master, f"log = {master.home.path}/events\nqueue {n}")
        await master.run("condor_rm 1")
    with open(f"{master.home.path}/events", "rb") as log, timed("reading them", LINEAR):
        assert len(list(EventReader().feed(log.read()))) == 2 * n


@scene(300)
async def route_batches(master: Master, n: int) -> None:
    planner, grant = Planner(state := RouteState()), Grant((Share("pool", "pool", 1),))
    planner.largest_batch, planner.is_down = 100, False
    ids = [AttemptId(job, 1, 1) for job in range(1, n + 1)]
    clock = (tick / 100 for tick in count())

    def run_errands() -> None:
        while isinstance(errand := planner.next(now := next(clock)), Errand):
            if errand.chore is Chore.SUBMIT:
                state.on_sending(tag := str(errand.attempts[0]), errand.attempts, traced=False)
                state.on_found(tag, dict.fromkeys(errand.attempts, tag), now)
            planner.on_answer(errand, now)
            state.settle(now)

    with timed("sending a batch for each job", LINEAR):
        for id in ids:
            state.on_instruction(Launch(Attempt(id, grant, "", 0)))
        run_errands()
    with timed("each ends by itself", LINEAR):
        for id in ids:
            state.on_sighting(id, Over(Outcome(Cause.FINISHED, 0), Allocation("", 1)), None, next(clock))
            state.on_traces(str(id), {}, now := next(clock))
            state.settle(now)
            state.on_instruction(Acknowledge(id))
            state.settle(now)
            run_errands()
    assert not state.flights


def measure(name: str, size: int) -> list[tuple[str, int, float]]:
    async def play(directory: str) -> None:
        await (master := Master(directory)).start()
        await next(play for play in SCENES if play.__name__ == name)(master, size)
        await master.stop()

    warnings.simplefilter("ignore", ResourceWarning)
    with tempfile.TemporaryDirectory() as directory:
        uvloop.run(play(directory))
    return _timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", help=", ".join(play.__name__ for play in SCENES))
    parser.add_argument("--scale", type=int, default=1, help="multiplies all sizes")
    options = parser.parse_args()
    usual = {play.__name__: size * options.scale for play, size in SCENES.items()}
    if unknown := set(options.scenes) - usual.keys():
        parser.error(f"there is no scene {min(unknown)}")
    for name in options.scenes or usual:
        runs = []
        for size in usual[name], 10 * usual[name]:
            # Or the larger run would find the caches full.
            with ProcessPoolExecutor(1) as fresh:
                runs.append(fresh.submit(measure, name, size).result())
        print(f"{name:52}{usual[name]:11,}{10 * usual[name]:11,}  ratio  of work")
        for (operation, growth, small), (_, _, large) in zip(*runs, strict=True):
            too_steep = large > NEGLIGIBLE and large / small > TOLERANCE * growth
            times = f"{small * 1e3:8.1f} ms{large * 1e3:8.1f} ms{large / small:7.1f}{growth:9}"
            print(f"  {operation:50}{times}{'  GROWS FASTER' * too_steep}", flush=True)


if __name__ == "__main__":
    main()
