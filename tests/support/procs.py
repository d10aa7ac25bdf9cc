"""HTCondor procs on a live cluster, each test's in a directory of its own."""

import shlex

from support.live import wait_until


class Procs:
    def __init__(self, live, name):
        self.live, self.here = live, live.work / name
        self.here.mkdir()
        self._scripts = 0

    def sh(self, command, stdin=""):
        return self.live.sh(f"cd {shlex.quote(str(self.here))} && {command}", stdin)

    def write(self, files):
        for name, text in files.items():
            (self.here / name).parent.mkdir(parents=True, exist_ok=True)
            (self.here / name).write_text(text)

    def read(self, name):
        return self.live.read(self.here / name)

    def submit(self, script, options="", **commands):
        """In the script, `$HERE` is the test's directory."""
        self._scripts += 1
        self.write({(name := f"job{self._scripts}.sh"): f"#!/bin/sh\nHERE='{self.here}'\n{script}\n"})
        (self.here / name).chmod(0o755)
        commands = {"executable": name, "output": "out", "error": "err"} | commands
        lines = "".join(f"{command} = {value}\n" for command, value in commands.items())
        return int(self.sh(f"condor_submit -terse {options}", lines + "queue\n").partition(".")[0])

    def ask(self, cluster, attributes):
        return self.sh(f"condor_q {cluster} -af {attributes}").strip()

    def wait_for(self, cluster, attributes, expected):
        wait_until(lambda: self.ask(cluster, attributes) == expected)

    def wait_for_text(self, name, text):
        wait_until(lambda: self.read(name) == text)

    def hold_of(self, cluster):
        self.wait_for(cluster, "JobStatus RemoteHost", "5 undefined")
        return self.ask(cluster, "HoldReasonCode HoldReasonSubCode HoldReason")

    def finish(self, cluster, attributes="JobStatus ExitCode"):
        wait_until(lambda: self.ask(cluster, "JobStatus") in ("", "4", "5"))
        assert self.ask(cluster, "HoldReason") in ("", "undefined")
        return self.sh(f"condor_history {cluster} -af {attributes}").strip()
