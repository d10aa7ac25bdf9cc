"""Filling `$SGE_ROOT`, whose `bin` gives jobs and sandboxes the commands of this very installation."""

import os
import shlex
import sys
from pathlib import Path

import gridherd
from gridherd.dialects.gridengine import root
from gridherd.wire.files import replace_file
from gridherd.wire.home import Home
from gridherd.wire.locks import host_name

COMMANDS = (
    "qacct qalter qconf qdel qhold qhost qlogin qmod qquota qrdel qresub qrls qrsh qrstat "
    "qrsub qselect qstat qsub "
    "condor_continue condor_hold condor_prio condor_qedit condor_release "
    "condor_rm condor_submit condor_suspend condor_transfer_data condor_vacate_job "
    "condor_history condor_q condor_status condor_version "
).split()
# These are not thin: each is the `main` of a module.
PROGRAMS = {
    "gridherd": "main",
    "condor_dagman": "dagman.main",
    "condor_submit_dag": "dagman.submitting",
    "condor_wait": "condor_wait",
}
ARCH = root.arch_name(os.uname().machine)


def write_sge_root(home: Home) -> None:
    for_all = 0o055 if home.is_system else 0
    for path, text in root.settings_files(home, ARCH, host_name()).items():
        _write(path, text, 0o600 | for_all & 0o444)
    programs = {f"{home.sge_root}/util/arch": f"#!/bin/sh\necho {ARCH}\n"}
    directory, found_in = root.commands_directory(home, ARCH), str(Path(gridherd.__file__).parent.parent)
    for name in COMMANDS:
        # `-I`, because a job may point PYTHONPATH and PYTHONHOME at another Python.
        code = (
            f"import sys; sys.path.append({found_in!a}); from gridherd.cli.thin import main; main({name!a})"
        )
        programs[f"{directory}/{name}"] = _python_program("-IS", code)
    for name, module in PROGRAMS.items():
        programs[f"{directory}/{name}"] = _python_program(
            "-P", f"from gridherd.cli.{module} import main; main()"
        )
    for path, text in programs.items():
        _write(path, text, 0o700 | for_all)


def _write(path: str, text: str, mode: int) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    replace_file(path, os.fsencode(text), mode)


def _python_program(flags: str, code: str) -> str:
    # A `#!` line ends the program's path at a blank, and has a limited length.
    if len(sys.executable.split()) == 1 and len(os.fsencode(sys.executable)) < 120:
        return f"#!{sys.executable} {flags}\n{code}\n"
    return f'#!/bin/sh\nexec {shlex.join([sys.executable, flags, "-c", code])} "$@"\n'
