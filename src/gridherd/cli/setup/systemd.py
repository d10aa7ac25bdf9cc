"""The units with which systemd runs a system cluster's daemons."""

import os
import subprocess
from pathlib import Path

from gridherd.wire.daemon import daemon_command
from gridherd.wire.files import replace_file
from gridherd.wire.home import SYSTEM_HOME, Home
from gridherd.wire.system import JOBS_UNIT, System, read_system

MASTER, EXECD = "gridherd-master.service", "gridherd-execd.service"
UNITS = "/etc/systemd/system"
_HEAD = "# Written by gridherd, which replaces it. Keep your changes in `systemctl edit {unit}`.\n"
_JOBS = """\
# It holds the cgroup in which the execd makes its jobs'. The execd's own would not do: while that
# hands controllers down to running jobs, systemd cannot start another execd in it.
[Unit]
Description=gridherd jobs

[Service]
Type=exec
ExecStart=/bin/sleep infinity
Delegate=yes
KillMode=process
OOMPolicy=continue
TasksMax=infinity
"""
_DAEMON = """\
[Unit]
Description=gridherd {daemon}
Wants=network-online.target{needs}
After=network-online.target remote-fs.target nss-user-lookup.target{needs}
RequiresMountsFor={home}
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={command}
Environment=OPENBLAS_NUM_THREADS=1
TimeoutStartSec=120
StandardOutput=null
StandardError=append:{log}
Restart=on-failure
RestartSec=2
# What the daemon has started outlives it: jobs carry on through a restart or an upgrade.
KillMode=process
OOMPolicy=continue
TasksMax=infinity
{rest}
[Install]
WantedBy=multi-user.target
"""


class SystemdFailed(OSError):
    pass


def would_manage(home: Home) -> bool:
    """The units' names leave room for one home."""
    return os.path.isdir("/run/systemd/system") and home.path == SYSTEM_HOME


def units(home: Home, system: System) -> dict[str, str]:
    """Their text by name, in the order in which they start."""
    master = _daemon(home, "master", [], home.master_log, rest=f"User={_literal(system.account)}\n")
    execd = _daemon(home, "execd", [system.name], home.execd_log(system.name), needs=f" {JOBS_UNIT}")
    texts = ({MASTER: master} if system.runs_master else {}) | {JOBS_UNIT: _JOBS, EXECD: execd}
    return {name: _HEAD.format(unit=name) + text for name, text in texts.items()}


def write_units(home: Home, system: System) -> None:
    """The copies in the home are for administrators who install units their own way."""
    for directory in [home.units, *[UNITS] * system.systemd]:
        os.makedirs(directory, exist_ok=True)
        for name, text in units(home, system).items():
            replace_file(f"{directory}/{name}", os.fsencode(text), 0o644)
    if system.systemd:
        control("daemon-reload")


def uninstall(home: Home) -> None:
    if (system := read_system(home)) and system.systemd:
        if names := [name for name in units(home, system) if Path(UNITS, name).exists()]:
            control("disable", "--now", *names)
        for name in names:
            Path(UNITS, name).unlink()
        control("daemon-reload")


def control(*arguments: str) -> None:
    done = subprocess.run(
        ["systemctl", *arguments], capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode:
        raise SystemdFailed(f"`systemctl {' '.join(arguments)}` failed: {done.stderr.strip()}")


def _daemon(home: Home, daemon: str, arguments: list[str], log: str, needs: str = "", rest: str = "") -> str:
    python, *words = daemon_command(f"gridherd.{daemon}", home.path, *arguments)
    # Variables are not replaced in the program's own path.
    command = " ".join([_word(python), *(_word(word).replace("$", "$$") for word in words)])
    return _DAEMON.format(
        daemon=daemon, home=_word(home.path), command=command, log=_literal(log), needs=needs, rest=rest
    )


def _word(text: str) -> str:
    escaped = _literal(text).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"' if any(mark in text for mark in " \t'\"\\;") else escaped


def _literal(text: str) -> str:
    return text.replace("%", "%%")
