"""What submitting over the API costs, by HTTP on loopback with a token, each time in a fresh cluster.

The jobs wait for a queue that is disabled, so none runs.
"""

import asyncio
import json
import secrets
import time
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from harness import masters_seconds, run, sandbox, say, status

from gridherd import Client, Command, JobAds, NewJob, QsubScript, SubmitDescription

IN_TRANSACTION, CONNECTIONS, EACH, PAGED = 10_000, 50, 200, 100_000
FORMATS: dict[str, Callable[[int], NewJob]] = {
    "command": lambda n: Command(command=["/bin/echo", str(n)]),
    "qsub": lambda n: QsubScript(script=f"#$ -N job{n}\necho {n}\n"),
    "ads": lambda n: JobAds(attributes={"Cmd": "/bin/echo", "Args": str(n)}),
    "htcondor": lambda n: SubmitDescription(text=f"executable = /bin/echo\narguments = {n}\nqueue"),
}


def in_one_transaction(format: str, url: str, token: str) -> None:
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


def measure(name: str, count: int, submit: Callable[[str, str], object]) -> None:
    with sandbox("--listen"):
        url, token = status()["url"], run("gridherd", "token", "create")
        run("qmod", "-d", "*")
        began = time.monotonic()
        used = masters_seconds(submit, url, token)
        took = time.monotonic() - began
        assert status()["unfinished_jobs"] == count
    say(name, f"{took:5.2f} s, {count / took:6,.0f} a second, master's CPU {used:5.2f} s")


def page(client: Client, history: bool) -> None:
    assert len(list(client.query(None, ["ProcId", "Args"], history=history))) == PAGED


def measure_pages() -> None:
    with sandbox(), Client() as client:
        attributes = {"Cmd": "/bin/echo", "Args": "$(Process)", "Requirements": "Nowhere"}
        job = client.submit(JobAds(attributes=attributes, procs=PAGED)).id
        say(f"{PAGED:,} procs of the queue", f"master's CPU {masters_seconds(page, client, False):.2f} s")
        client.remove(job)
        say(f"{PAGED:,} procs of the history", f"master's CPU {masters_seconds(page, client, True):.2f} s")


def main() -> None:
    for format in FORMATS:
        name = f"{IN_TRANSACTION:,} jobs in one transaction, as {format}"
        measure(name, IN_TRANSACTION, partial(in_one_transaction, format))
    name = f"{CONNECTIONS * EACH:,} single jobs from {CONNECTIONS} connections"
    measure(name, CONNECTIONS * EACH, lambda *access: asyncio.run(from_many_connections(*access)))
    measure_pages()


if __name__ == "__main__":
    main()
