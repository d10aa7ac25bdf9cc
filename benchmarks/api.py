"""What submitting over the API costs, by HTTP on loopback with a token, each time in a fresh cluster.

The jobs wait for a queue that is disabled, so none runs.
"""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from gridherd import Client, Command, JobAds, QsubScript, SubmitDescription

BIN = Path(sys.executable).parent
IN_TRANSACTION, CONNECTIONS, EACH, PAGED = 10_000, 50, 200, 100_000
FORMATS = {
    "json": lambda n: Command(command=["/bin/echo", str(n)]),
    "qsub": lambda n: QsubScript(script=f"#$ -N job{n}\necho {n}\n"),
    "ads": lambda n: JobAds(attributes={"Cmd": "/bin/echo", "Args": str(n)}),
    "htcondor": lambda n: SubmitDescription(text=f"executable = /bin/echo\narguments = {n}\nqueue"),
}


def in_one_transaction(url: str, token: str, format: str) -> None:
    with Client(url, token=token, timeout=600) as client, client.transaction():
        client.submit_many(map(FORMATS[format], range(IN_TRANSACTION)))


async def one_by_one(url: str, token: str) -> None:
    """Bare HTTP, so that the load takes little of the cores that the master needs."""
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    for n in range(EACH):
        job = {"format": "command", "command": ["/bin/echo", str(n)], "request_key": secrets.token_hex(16)}
        body = json.dumps(job)
        head = f"Host: {address.netloc}\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}"
        writer.write(f"POST /v1/jobs HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        answer = await reader.readuntil(b"\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 201"), answer
        await reader.readexactly(int(answer.partition(b"Content-Length:")[2].split()[0]))
    writer.close()


async def from_many_connections(url: str, token: str) -> None:
    await asyncio.gather(*(one_by_one(url, token) for _ in range(CONNECTIONS)))


def output(*command: str) -> str:
    return subprocess.check_output([BIN / command[0], *command[1:]], text=True).strip()


def measure(name: str, count: int, submit: Callable[[str, str], object]) -> None:
    status, token = json.loads(output("gridherd", "status", "--json")), output("gridherd", "token", "create")
    output("qmod", "-d", "*")
    master = psutil.Process(status["master"]["pid"])
    began, used = time.monotonic(), sum(master.cpu_times()[:2])
    submit(status["url"], token)
    took, used = time.monotonic() - began, sum(master.cpu_times()[:2]) - used
    assert json.loads(output("gridherd", "status", "--json"))["unfinished_jobs"] == count
    print(f"{name:44} {took:5.2f} s, {count / took:6,.0f} a second, master's CPU {used:5.2f} s")


def measure_pages() -> None:
    master = psutil.Process(json.loads(output("gridherd", "status", "--json"))["master"]["pid"])
    with Client() as client:
        attributes = {"Cmd": "/bin/echo", "Args": "$(Process)", "Requirements": "Nowhere"}
        job = client.submit(JobAds(attributes=attributes, procs=PAGED)).id
        for source in "queue", "history":
            used = sum(master.cpu_times()[:2])
            assert len(list(client.query(None, ["ProcId", "Args"], history=source == "history"))) == PAGED
            print(f"{PAGED:,} procs of the {source}: master's CPU {sum(master.cpu_times()[:2]) - used:.2f} s")
            client.remove(job)


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            for case in *FORMATS, "single", "pages":
                sandbox = [BIN / "gridherd", "sandbox", "--listen", "--", sys.executable, __file__, case]
                subprocess.run(sandbox, check=True)
        case _ if "GRIDHERD_URL" in os.environ or "-sandbox-" not in os.environ.get("GRIDHERD_HOME", ""):
            sys.exit("a single case disables every queue, so run it in `gridherd sandbox --listen`")
        case ["single"]:
            name = f"{CONNECTIONS * EACH:,} single jobs from {CONNECTIONS} connections"
            measure(name, CONNECTIONS * EACH, lambda *access: asyncio.run(from_many_connections(*access)))
        case ["pages"]:
            measure_pages()
        case [format]:
            name = f"{IN_TRANSACTION:,} jobs in one transaction, as {format}"
            measure(name, IN_TRANSACTION, lambda *access: in_one_transaction(*access, format))
