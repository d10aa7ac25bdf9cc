"""Usage records in the XML that Gratia's collectors read."""

from gridherd.dialects.gridengine.text import Element, xml_attribute, xml_lines
from gridherd.model.api.usage import UsageRecord

NAMESPACE = "http://www.gridforum.org/2003/ur-wg"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
OPENING, CLOSING = f"{DECLARATION}<RecordEnvelope>\n", "</RecordEnvelope>\n"


def record_xml(record: UsageRecord) -> str:
    """It depends on the run alone, so a record that is made again is the same."""
    identity = f'urwg:recordId="{xml_attribute(record.id)}" urwg:createTime="{record.ended_at}"'
    status = 128 + record.signal if record.signal else record.exit_code
    is_signalled = record.signal is not None
    resources = {
        "AccountingGroup": f"{record.group}.{record.user}" if record.group else None,
        "ExitCode": record.exit_code,
        "ExitBySignal": is_signalled,
        "ExitSignal": record.signal,
        "AuthTokenIssuer": record.issuer,
        "AuthTokenSubject": record.subject,
        "AuthTokenGroups": ",".join(record.grid_groups) or None,
        "gridherd.Cause": record.cause,
        "gridherd.Run": record.run,
        "gridherd.EngineId": record.engine_id,
        "ResourceType": "Batch",
    }
    elements: list[Element] = [
        (f"RecordIdentity {identity}", ""),
        ("JobIdentity", [("GlobalJobId", record.global_job_id), ("LocalJobId", record.local_job_id)]),
        (
            "UserIdentity",
            [
                ("LocalUserId", record.user),
                ("GlobalUsername", record.subject and f"{record.subject}@{record.issuer}"),
                ("DN", record.subject),
                ("VOName", record.grid_groups[0] if record.grid_groups else record.vo),
                ("ReportableVOName", record.vo),
            ],
        ),
        ("JobName", record.name),
        # A run that was lost has no status of its own, and must not look like a success.
        ("Status", 1 if status is None else status),
        ("WallDuration", duration(record.wall_s)),
        ('CpuDuration urwg:usageType="user"', duration(record.user_s)),
        ('CpuDuration urwg:usageType="system"', duration(record.system_s)),
        ("StartTime", record.started_at),
        ("EndTime", record.ended_at),
        ("SubmitHost", record.submit_host or None),
        ('Host primary="true"', record.hosts[0]),
        *(("Host", host) for host in record.hosts[1:]),
        ("Queue", record.queue),
        ("ProjectName", record.project),
        ('NodeCount urwg:metric="max"', len(record.hosts)),
        ('Processors urwg:metric="max"', record.slots),
        ('Memory urwg:storageUnit="B" urwg:metric="max"', record.peak_memory or None),
        *((f'Resource urwg:description="{name}"', value) for name, value in resources.items()),
        ("ProbeName", f"gridherd:{record.id.partition(':')[0]}"),
        ("Grid", "OSG" if record.issuer else "Local"),
        ("Njobs", int(record.run == 1)),
    ]
    root = f'JobUsageRecord xmlns="{NAMESPACE}" xmlns:urwg="{NAMESPACE}"'
    return "".join(xml_lines([(root, elements)], 0))


def duration(seconds: float) -> str:
    minutes, milliseconds = divmod(round(max(seconds, 0) * 1000), 60_000)
    hours, minutes = divmod(minutes, 60)
    return f"PT{f'{hours}H' * bool(hours)}{f'{minutes}M' * bool(minutes)}{milliseconds / 1000}S"
