"""Runs inside a cluster: carries out the steps of the plan in argv[1], and prints a JSON line for each."""

import json
import os
import pwd
import signal
import subprocess
import sys
import tempfile
import time


def user_environment(user, prefixes):
    """A fresh login, and what the launcher set for finding its cluster."""
    commands = os.get_exec_path()[0]
    return {name: value for name, value in os.environ.items() if name.startswith(tuple(prefixes))} | {
        "PATH": f"{commands}:/usr/bin:/bin",
        "HOME": user.pw_dir,
        "USER": user.pw_name,
        "LOGNAME": user.pw_name,
        "SHELL": user.pw_shell,
    }


def run_step(command, user, environment, timeout):
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}
    # Files, because a pipe would stay open for as long as anything that the step left in the background.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        shell = subprocess.Popen(
            ["bash", "-c", command],
            cwd=f"{user.pw_dir}/run",
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            umask=0o022,
            start_new_session=True,
            **identity,
        )
        try:
            code = shell.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            code = None
        return {"stdout": written(stdout), "stderr": written(stderr), "code": code}


def written(file):
    file.seek(0)
    return file.read().decode(errors="backslashreplace")


def main():
    with open(sys.argv[1]) as file:
        plan = json.load(file)
    user = pwd.getpwnam(plan["user"])
    for directory in user.pw_dir, f"{user.pw_dir}/run":
        os.mkdir(directory)
        os.chown(directory, user.pw_uid, user.pw_gid)
    environment = user_environment(user, plan["variables"])
    print(json.dumps(environment), flush=True)
    for command, must_succeed in plan["steps"]:
        began = time.monotonic()
        outcome = run_step(f". {plan['prelude']}; {command}", user, environment, plan["timeout"])
        print(json.dumps(outcome | {"seconds": time.monotonic() - began}), flush=True)
        # The later steps count on this one, and would each wait for their timeout.
        if outcome["code"] is None or (must_succeed and outcome["code"]):
            break


if __name__ == "__main__":
    main()
