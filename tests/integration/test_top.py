"""`gridherd top` in a real terminal, which tmux emulates."""

import re
import shlex
import shutil

import pytest
from support.live import kill, wait_until
from support.needs import lacking

# It would set the terminal's title, and clear the screen.
HOSTILE = "\x1b]2;owned\x07\x1b[2J"


class Terminal:
    def __init__(self, live):
        self._live = live

    def tmux(self, *arguments):
        return self._live.sh(
            shlex.join(["tmux", "-u", "-S", "tmux", "-f", "/dev/null", *arguments]), LANG="C.UTF-8"
        )

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        try:
            wait_until(lambda: re.search(pattern, self.screen), 30)
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{self.screen}")


@pytest.fixture
def terminal(live):
    if not shutil.which("tmux"):
        lacking("tmux on the PATH")
    (terminal := Terminal(live)).tmux("new-session", "-d", "-x", "100", "-y", "24", "bash --norc")
    yield terminal
    terminal.tmux("kill-server")


def test_it_follows_the_queue_and_its_keys_and_gives_the_terminal_back(live, terminal):
    terminal.press("gridherd top --interval 1; echo exit=$?", "Enter")
    terminal.shows("No job waits or runs")
    live.submit("sleep 600", "-N wide -pe smp 3")
    live.sh(f"qsub -N 漢字 -pe smp 2 -b y echo {shlex.quote(HOSTILE)}")
    terminal.shows(r"(?s)1 running, 1 waiting.*3 of 4 in use.*1  wide .*node1.*2  漢字 .*waiting")

    terminal.press("Down", "Enter")
    terminal.shows(r"(?s)Waits because.*slots.*\\x1b\]2;owned\\x07")
    assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")
    terminal.press("q", "Tab")
    terminal.shows(r"node1 +open +\[\|{6}  \] 3/4")
    terminal.press("Tab", "/", "wid", "Enter")
    terminal.shows("1/1 /wid")
    terminal.tmux("resize-window", "-x", "30", "-y", "8")
    terminal.shows(r"(?s)ID  NAME.*wide.*1/1 /wid")
    terminal.tmux("resize-window", "-x", "100", "-y", "24")

    kill(live.client.status()["master"]["pid"])
    terminal.shows(r"(?s)No news since.*wide")
    live.up()
    terminal.shows(r"gridherd top  \d\d:")
    terminal.press("q")
    terminal.shows("exit=0")
    assert terminal.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


def test_a_pipe_gets_one_screen_of_plain_text(live):
    for name in "bca":
        live.submit("true", f"-h -N {name}")
    text = live.sh("gridherd top --sort name")
    assert "3 held" in text
    assert re.findall(r"^ *\d  (\w) ", text, re.MULTILINE) == ["a", "b", "c"]
    assert "No job matches" in live.sh("gridherd top --user nobody")
    assert "node1" in live.sh("gridherd top --hosts")
