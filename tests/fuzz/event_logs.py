"""An event log gives the same events whether it is read at once or as it grows."""

from gridherd.dialects.htcondor.event_log.reading import EventReader
from gridherd.wire.frames import to_bytes

SEEDS = [
    "001 (007.000.000) 2026-01-02 03:04:05 Job executing on host: <node1>\r\n...\r\n",
    "005 (007.000.000) 2026-01-02 03:04:05 Job terminated.\n\t(1) Normal termination (return value 3)\n...\n",
    '<c>\n<a n="EventTypeNumber"><i>1</i></a><a n="Cluster"><i>7</i></a><a n="Proc"><i>0</i></a>\n'
    '<a n="ExecuteHost"><s>&lt;node1&gt;</s></a>\n</c>\n',
]
WORDS = ["\n...\n", "\n</c>\n", "\t(0) Abnormal termination (signal 9)", "\ufeff", "²", "٣"]


def accepts(text):
    log = to_bytes(text)
    events = _events(log)
    assert _events(log[: len(log) // 2], log[len(log) // 2 :]) == events
    return bool(events)


def _events(*pieces):
    reader = EventReader()
    return [(e.code, e.id, e.host, e.status, e.text) for piece in pieces for e in reader.feed(piece)]
