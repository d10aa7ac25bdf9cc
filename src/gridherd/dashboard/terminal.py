"""The dashboard's life in the terminal that started it: links, the browser, and the end."""

import asyncio
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from aiohttp.http import HttpProcessingError

from gridherd.client import Connection
from gridherd.dashboard.access import KEY_SECONDS, Sessions
from gridherd.dashboard.server import serving

# Without one of these, `webbrowser` would start a text browser in this terminal.
_SIGNS_OF_A_BROWSER = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"


def run(cluster: Connection, listener: socket.socket, *, opens_browser: bool) -> None:
    # Or any user of the machine could fill the terminal with tracebacks.
    logging.getLogger("aiohttp.server").addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
    )
    asyncio.run(_serve(cluster, listener, opens_browser and any(map(os.environ.get, _SIGNS_OF_A_BROWSER))))


async def _serve(cluster: Connection, listener: socket.socket, opens_browser: bool) -> None:
    sessions, stopped, port = Sessions(), asyncio.Event(), listener.getsockname()[1]
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)

    def new_link() -> str:
        return f"http://127.0.0.1:{port}/#key={sessions.new_key()}"

    async with serving(cluster, sessions, listener):
        with ExitStack() as stack:
            if opens_browser:
                _open_browser(
                    new_link(), stack.enter_context(tempfile.TemporaryDirectory(prefix="gridherd-"))
                )
            print(new_link(), flush=True)
            print(_advice(port), file=sys.stderr)
            threading.Thread(target=_offer_links, args=[new_link], daemon=True).start()
            await stopped.wait()


def _advice(port: int) -> str:
    advice = (
        f"The link works once, within {KEY_SECONDS // 60} minutes. Enter prints another, and Ctrl-C stops."
    )
    if "SSH_CONNECTION" in os.environ:
        advice += (
            f"\nOn your own machine, first run: ssh -N -L {port}:127.0.0.1:{port} {socket.gethostname()}"
        )
    return advice


def _offer_links(new_link: Callable[[], str]) -> None:
    # In a shell's background, a read of the terminal then fails, and does not stop the whole server.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    while True:
        try:
            # Not `sys.stdin`, whose lock a daemon thread must not hold at the exit.
            if not (typed := os.read(0, 4096)):
                return
            if b"\n" in typed:
                print(new_link(), flush=True)
        except OSError:
            # Until `fg`.
            time.sleep(1)


def _open_browser(link: str, private_directory: str) -> None:
    """By way of a file, as every user can see a browser's command line."""
    page = Path(private_directory, "dashboard.html")
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={link}">')
    # `webbrowser` waits for the end of a browser that $BROWSER names.
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
