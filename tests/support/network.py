"""Machines on a private network. Each is a set of namespaces that a sleeping process holds open."""

import os
import subprocess
from contextlib import suppress

import psutil


class Machine:
    """It has its own network, host name and mounts."""

    def __init__(self, name, within=()):
        self.name = name
        # It ends with its input, and so with the test, however that ends.
        script = f"hostname {name} && ip link set lo up && echo $$ && exec cat"
        self._holder = subprocess.Popen(
            [*within, "unshare", "--net", "--uts", "--mount", "sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.pid = int(self._holder.stdout.readline())
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--uts", "--mount"]

    def sh(self, script):
        subprocess.run([*self.enter, "sh", "-ec", script], check=True)

    def close(self):
        """As at a power cut, all that runs there ends."""
        while running := self._processes():
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._holder.communicate()

    def _processes(self):
        own, found = os.readlink(f"/proc/{self.pid}/ns/net"), []
        for process in psutil.process_iter():
            with suppress(OSError):
                if process.pid != self.pid and os.readlink(f"/proc/{process.pid}/ns/net") == own:
                    found.append(process)
        return found


class Network:
    """A switch in a namespace of its own, so that the real machine's network is not touched."""

    def __init__(self, names, within=()):
        """`within` is the start of a command line, which enters the mounts that the machines begin with."""
        self._switch = Machine("switch")
        self._switch.sh("ip link add name switch type bridge; ip link set switch up")
        self.machines = {name: Machine(name, within) for name in names}
        self.addresses = {name: f"10.77.0.{number}" for number, name in enumerate(names, 1)}
        for name, machine in self.machines.items():
            self._switch.sh(f"ip link add name to-{name} type veth peer name eth0 netns {machine.pid}")
            machine.sh(f"ip address add {self.addresses[name]}/24 dev eth0; ip link set eth0 up")
            self.mend(name)

    def cut_off(self, name):
        """Its cable stays in, so its packets vanish without an error."""
        self._switch.sh(f"ip link set to-{name} nomaster")

    def mend(self, name):
        self._switch.sh(f"ip link set to-{name} master switch up")

    def close(self):
        for machine in *self.machines.values(), self._switch:
            machine.close()
