"""The command, and its terminal."""

import curses
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import replace

import click
from click.core import ParameterSource

from gridherd.cli.commands.top.choices import SORTS, Choices, Screen, after_key
from gridherd.cli.commands.top.feed import Feed, Sight, look, question_of
from gridherd.cli.commands.top.screens import Frame, frame
from gridherd.cli.commands.top.text import Style, writable
from gridherd.cli.common import CommandFailed, connect
from gridherd.wire.logs import printable

# How soon a new answer is drawn, and how long an Esc may be the start of another key.
TICK_MS, ESCAPE_MS = 50, 25
_KEYS: dict[int | str, str] = {
    curses.KEY_UP: "up",
    curses.KEY_DOWN: "down",
    curses.KEY_LEFT: "left",
    curses.KEY_PPAGE: "page up",
    curses.KEY_NPAGE: "page down",
    curses.KEY_HOME: "home",
    curses.KEY_END: "end",
    "\t": "tab",
    "\x1b": "escape",
    **dict.fromkeys((curses.KEY_ENTER, "\n"), "enter"),
    **dict.fromkeys((curses.KEY_BACKSPACE, "\x7f", "\b"), "backspace"),
}
_ATTRIBUTES = {Style.BOLD: curses.A_BOLD, Style.DIM: curses.A_DIM, Style.INVERSE: curses.A_REVERSE}
_COLOURS = {
    Style.GOOD: curses.COLOR_GREEN,
    Style.BUSY: curses.COLOR_CYAN,
    Style.WARNING: curses.COLOR_YELLOW,
    Style.BAD: curses.COLOR_RED,
}


@click.command()
@click.option("--user", "-u", default="", metavar="NAME", help="Only this user's jobs.")
@click.option("--all", "everything", is_flag=True, help="Finished jobs too.")
@click.option("--sort", type=click.Choice(SORTS), default=SORTS[0], show_default=True, help="Jobs' order.")
@click.option("--hosts", is_flag=True, help="Begin with the hosts.")
@click.option(
    "--interval",
    type=click.IntRange(1, 3600),
    default=2,
    show_default=True,
    metavar="SECONDS",
    help="The least time between refreshes.",
)
def top(user: str, everything: bool, sort: str, hosts: bool, interval: int) -> None:
    """Watch jobs and hosts live. The last line lists the keys. Into a pipe, it prints one screen."""
    screen = Screen.HOSTS if hosts else Screen.JOBS
    choices = Choices(screen, owner=printable(user), with_finished=everything, sort=sort)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        if click.get_current_context().get_parameter_source("interval") is not ParameterSource.DEFAULT:
            raise click.UsageError("without a terminal it prints one screen, so --interval does not apply")
        _print_once(look(connect(), question_of(choices)), choices)
        return
    try:
        curses.setupterm()
    except curses.error as error:
        raise CommandFailed(f"{error} (TERM is {os.environ.get('TERM')!r}); try TERM=xterm") from None
    if not curses.tigetstr("cup"):
        raise CommandFailed("this terminal cannot move its cursor; `gridherd top | cat` prints one screen")
    feed = Feed(connect(), question_of(choices), interval)
    feed.start()
    with suppress(KeyboardInterrupt):
        curses.wrapper(_follow, feed, choices)


def _print_once(sight: Sight, choices: Choices) -> None:
    lines, _, shown = frame(sight, choices, *shutil.get_terminal_size((120, 40)))
    for line in lines:
        click.echo("".join(span.text for span in line).rstrip())
    if shown.total > shown.height:
        click.echo(f"and {shown.total - shown.height:,} more")


def _follow(window: curses.window, feed: Feed, choices: Choices) -> None:
    attributes, drawn = _prepare(window), None
    # A terminal that has hung up gives no key and no wait. A thread that has died has printed why.
    while sys.stdin.isatty() and feed.is_alive():
        sight, (height, width) = feed.sight, window.getmaxyx()
        if (now := (sight, choices, height, width)) != drawn:
            picture, drawn = frame(sight, choices, width, height), now
            _draw(window, picture, attributes)
            if choices.job is None:
                # The list may have shrunk under the mark.
                choices = replace(
                    choices, place=choices.place.moved(0, picture.shown.total, picture.shown.height)
                )
        feed.ask(question_of(choices))
        try:
            key = window.get_wch()
        except curses.error:
            continue
        if (changed := after_key(choices, _KEYS.get(key, str(key)), picture.shown)) is None:
            return
        choices = changed
    sys.exit(1)


def _prepare(window: curses.window) -> dict[Style, int]:
    window.timeout(TICK_MS)
    curses.set_escdelay(ESCAPE_MS)
    attributes = dict(_ATTRIBUTES)
    # Not every terminal can do these.
    with suppress(curses.error):
        curses.curs_set(0)
    with suppress(curses.error):
        curses.use_default_colors()
        for pair, (style, colour) in enumerate(() if os.environ.get("NO_COLOR") else _COLOURS.items(), 1):
            curses.init_pair(pair, colour, -1)
            attributes[style] = curses.color_pair(pair)
    return attributes


def _draw(window: curses.window, picture: Frame, attributes: dict[Style, int]) -> None:
    window.erase()
    last = window.getmaxyx()[0] - 1
    for row, line in [*enumerate(picture.lines[:last]), (last, picture.keys)]:
        # Writing the screen's last cell is an error, though it is done.
        with suppress(curses.error):
            window.move(row, 0)
            window.clrtoeol()
            for text, style in line:
                window.addstr(writable(text, window.encoding), attributes.get(style, curses.A_NORMAL))
    window.refresh()
