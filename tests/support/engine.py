"""As much of the master's engine as readers of the history use, over a cluster without processes."""

from gridherd.master.office import Office


class Engine:
    def __init__(self, cluster):
        self.spool, self.state, self.office = cluster.spool, cluster.state, Office(cluster.spool)

    async def commit(self):
        pass

    async def read(self, query, *arguments):
        return query(*arguments)
