"""What this machine has, and how busy it is."""

import os
import platform
from contextlib import suppress
from pathlib import Path

import psutil
import pynvml  # type: ignore[import-untyped]

from gridherd.dialects.gridengine.root import arch_name
from gridherd.model.hosts import HostFacts, Load
from gridherd.wire.plan import Plan

# HTCondor's names for those that it does not simply capitalise.
_SYSTEMS = {"rhel": "RedHat", "centos": "CentOS", "almalinux": "AlmaLinux", "amzn": "AmazonLinux"}


def find_facts(name: str, plan: Plan) -> HostFacts:
    packages = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/topology/physical_package_id")
    return HostFacts(
        name,
        len(os.sched_getaffinity(0)) if plan.slots is None else plan.slots,
        plan.memory or psutil.virtual_memory().total,
        arch_name(os.uname().machine),
        sockets=len({package.read_text() for package in packages}) or 1,
        cores=plan.slots or psutil.cpu_count(logical=False) or 1,
        swap=psutil.swap_memory().total,
        # A sandbox's hosts are all this one machine, and a GPU must not be given out twice.
        gpus=find_gpus() if name == plan.hosts[0] else (),
        tmp=plan.tmp,
        disk=psutil.disk_usage(plan.tmp if os.path.isdir(plan.tmp) else "/").total,
        system=find_system(),
        machine=os.uname().nodename.partition(".")[0],
    )


def find_system() -> tuple[str, str]:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return "Linux", ""
    return _SYSTEMS.get(release["ID"], release["ID"].title()), release.get("VERSION_ID", "")


def find_gpus() -> tuple[str, ...]:
    """Their numbers in the order of the PCI bus, or those that whoever started the cluster was given."""
    count = 0
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
        pynvml.nvmlShutdown()
    if count and (given := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return tuple(
            name for name in given.replace(",", " ").split() if name.isdigit() or name[:4] in ("GPU-", "MIG-")
        )
    return tuple(map(str, range(count)))


def measure_load() -> Load:
    memory = psutil.virtual_memory()
    return Load(os.getloadavg()[1], memory.total - memory.available, psutil.swap_memory().used)
