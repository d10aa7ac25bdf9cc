"""A cluster without processes that has a route. A fake host stands in for the route's process."""

from gridherd.core.condor.completion import complete
from gridherd.core.condor.implied import Platform
from gridherd.core.endings import on_reports
from gridherd.core.hosts import on_health
from gridherd.master.reports.views import job_summary
from gridherd.model.attempts import Cause, Outcome, Process
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.hosts import Health, HostFacts, Queued, Started
from gridherd.model.routing import Allocation, EngineKind, Standing
from gridherd.model.settings import (
    CheckpointEnvironment,
    Resource,
    Route,
    ValueType,
)
from support.model import Cluster, FakeHost

SLURM, HTCONDOR = EngineKind.SLURM, EngineKind.HTCONDOR


class Routed(Cluster):
    def __init__(self, engine=SLURM, **settings):
        super().__init__()
        self.configure(Resource("nvme", type=ValueType.BOOL), CheckpointEnvironment("dmtcp"))
        self.configure(Route("pool", engine=engine, **{"default": True} | settings))
        self.hosts["pool"] = FakeHost(HostFacts("pool", 0, 0, "", engine=engine))
        self.link("pool")
        self.run()

    def link(self, name):
        super().link(name)
        if name == "pool":
            on_health(self.state, name, Health("1"))

    def report(self, report):
        on_reports(self.state, "pool", [report], self.now)
        self.run()

    def stand(self, job, task=1, **standing):
        self.report(Queued(self.attempt(job, task).id, Standing(f"77_{task}", **standing)))

    def begin(self, job, task=1, ago=0, hosts=(("worker9", 1),)):
        allocation = Allocation(f"77_{task}", self.now - ago, hosts)
        self.report(Started(self.attempt(job, task).id, Process(0, "o", "e", allocation=allocation)))

    def obey_withdrawals(self):
        for job in self.state.jobs.values():
            for attempt in job.in_engines:
                if attempt.wishes.withdraw:
                    self.end(job.id, attempt.id.task, outcome=Outcome(Cause.WITHDRAWN))
        self.run()

    def said(self, job):
        return "; ".join(map(str, self.why(job)))

    def shown(self, job):
        return job_summary(self.state.jobs[job]).state

    def cluster_of(self, **attributes):
        """With the requirements that admission implies."""
        ads = complete(ProcAds(1, {"Cmd": '"/bin/job"'} | attributes), Platform(ARCHITECTURE, "login", "LAB"))
        return self.queue(**ads.common)
