"""`qrsub` on a cluster without processes."""

from datetime import UTC, datetime

from gridherd.core import advance
from gridherd.dialects.gridengine.advance import parse_qrsub
from gridherd.model.invocation import Invocation
from support.model import ALICE


def reserve(cluster, options, after=0):
    if after:
        options += f" -a {datetime.fromtimestamp(cluster.now + after, UTC):%Y%m%d%H%M.%S}"
    invocation = Invocation(tuple(options.split()), f"{options}{cluster.now}", environment={"TZ": "UTC"})
    wanted = parse_qrsub(invocation, ALICE, cluster.hosts, cluster.now).wanted
    granted = advance.on_reserve(cluster.state, wanted, cluster.now)
    cluster.run()
    return granted
