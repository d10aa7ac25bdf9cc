"""A host as a machine ad. It tells of the whole host: what is free is the scheduler's to know."""

from collections.abc import Mapping

from gridherd.classad import BadExpression, Value, is_name, parse, unparse
from gridherd.model.condor.ads import TextAd
from gridherd.model.hosts import HostFacts
from gridherd.model.resources import GPU, MEMORY, TEXT_TYPES, capacity_of, pool_name
from gridherd.model.settings import GLOBAL, HostSetting, MachineAd, Resource, Settings, ValueType

# The version whose behaviour gridherd follows. Clients choose their options by it.
CONDOR_VERSION = "$CondorVersion: 25.0.0 2026-01-01 BuildID: gridherd $"
ARCHES = {"lx-amd64": "X86_64", "lx-x86": "INTEL", "lx-arm64": "aarch64"}
# In HTCondor these would choose a host's jobs. Here queues and access lists do.
_NOT_HONOURED = ("start", "requirements", "rank", "preempt", "suspend", "kill")


def host_ad(facts: HostFacts, added: Mapping[str, str]) -> TextAd:
    arch, (system, version) = ARCHES.get(facts.arch, facts.arch.removeprefix("lx-")), facts.system
    major, _, minor = version.partition(".")
    major_number, minor_number = (int(part) if part.isdecimal() else 0 for part in (major, minor))
    found: dict[str, Value] = {
        "MyType": "Machine",
        "Name": f"slot1@{facts.name}",
        "Machine": facts.name,
        "Arch": arch,
        "OpSys": "LINUX",
        "OpSysLegacy": "LINUX",
        "OpSysName": system,
        "OpSysShortName": system,
        "OpSysAndVer": system + major,
        "OpSysMajorVer": major_number,
        "OpSysVer": major_number * 100 + minor_number,
        "CondorVersion": CONDOR_VERSION,
        "CondorPlatform": f"$CondorPlatform: {arch}-{system}_{version} $",
        "FileSystemDomain": facts.machine or facts.name,
        "UidDomain": facts.machine or facts.name,
        "SlotID": 1,
        "SlotType": "Partitionable",
        "PartitionableSlot": True,
        "Start": True,
        "HasFileTransferPluginMethods": "file,http,https",
        "TotalCpus": float(facts.slots),
        "DetectedCpus": facts.slots,
        "DetectedMemory": facts.memory >> 20,
        "Cpus": facts.slots,
        **dict.fromkeys(("Memory", "TotalMemory"), facts.memory >> 20),
        **dict.fromkeys(("Disk", "TotalDisk"), facts.disk >> 10),
        **dict.fromkeys(("GPUs", "TotalGPUs"), len(facts.gpus)),
        **dict.fromkeys(("HasFileTransfer", "HasSelfCheckpointTransfers", "HasJobDeferral", "HasMPI"), True),
    }
    return TextAd({name: unparse(value) for name, value in found.items()} | dict(added))


def added_attributes(settings: Settings, host: str, queue_values: Mapping[str, str]) -> dict[str, str]:
    """The complexes that are offered there, and then what the administrator has written for ads."""
    levels = [settings.all(HostSetting)[name] for name in (GLOBAL, host)]
    offers = {name: text for level in levels for name, text in level.complex_values.items()}
    added = {}
    for name, text in (offers | dict(queue_values)).items():
        value = _value_of(settings.all(Resource)[name], text)
        if is_name(name):
            added[name] = unparse(value)
        if pool_name(name) == MEMORY and isinstance(value, int):
            added["Memory"] = str(value >> 20)
        elif name == GPU:
            added["GPUs"] = added["TotalGPUs"] = unparse(value)
    written = settings.all(MachineAd)
    groups = sorted(name for name in written if name.startswith("@") and host in settings.members(name))
    for name in (GLOBAL, *groups, host):
        added |= written[name].attributes if name in written else {}
    return added


def check_attributes(attributes: Mapping[str, str]) -> None:
    """Raises ValueError."""
    for name, text in attributes.items():
        if not is_name(name):
            raise ValueError(f'"{name}" is not a valid name for an attribute')
        if name.lower() in _NOT_HONOURED:
            raise ValueError(f'a host cannot have "{name}": queues and their access lists choose its jobs')
        try:
            expression = parse(text)
        except BadExpression as error:
            raise ValueError(f'attribute "{name}" is not a ClassAd expression: {error}') from None
        if expression.reads_clock or any(scope == "target" for scope, _ in expression.references):
            raise ValueError(f'attribute "{name}" may depend neither on the time nor on the job')


def _value_of(resource: Resource, text: str) -> Value:
    if resource.type in TEXT_TYPES:
        return text
    number = float(capacity_of(resource, text))
    if resource.type is ValueType.BOOL:
        return bool(number)
    return int(number) if resource.type is not ValueType.DOUBLE and abs(number) < 2**63 else number
