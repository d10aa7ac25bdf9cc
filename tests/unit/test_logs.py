"""The form and the rotation of the daemons' logs."""

import re
import subprocess
import sys

from gridherd.wire import log_files

PRELUDE = """
import logging, os, sys
from gridherd.wire import log_files, logs
log_files.LONGEST_BYTES, log_files.KEPT = 2000, int(sys.argv[2])
logs.start_logging(path := sys.argv[1])
"""


def writer(log, code, kept=4, stderr=None):
    with open(stderr or log, "ab") as file:
        return subprocess.Popen([sys.executable, "-c", PRELUDE + code, log, str(kept)], stderr=file)


def test_a_full_log_is_rotated_and_the_oldest_goes(tmp_path):
    log = tmp_path / "d.log"
    assert writer(log, "for n in range(500): logging.info('%d', n)").wait() == 0
    files = [*(tmp_path / f"d.log.{number}" for number in range(log_files.KEPT, 0, -1)), log]
    assert set(tmp_path.iterdir()) == set(files)
    assert all(file.stat().st_size < 2100 and file.stat().st_mode & 0o777 == 0o600 for file in files)
    numbers = [int(line.split()[-1]) for file in files for line in file.read_text().splitlines()]
    assert numbers == list(range(numbers[0], 500))


def test_writers_that_share_a_log_lose_no_line(tmp_path):
    code = "for n in range(500): logging.info('%d %d', os.getpid(), n)"
    writers = [writer(tmp_path / "d.log", code, kept=100) for _ in range(3)]
    assert [each.wait() for each in writers] == [0, 0, 0]
    lines = [line.split(" ", 2)[2] for file in tmp_path.iterdir() for line in file.read_text().splitlines()]
    assert sorted(lines) == sorted(f"{each.pid} {n}" for each in writers for n in range(500))


def test_a_log_that_is_taken_away_is_made_again_for_all_that_is_printed(tmp_path):
    code = "os.rename(path, path + '.old'); logging.info('new'); os.write(2, b'crash')"
    log = tmp_path / "d.log"
    assert writer(log, code).wait() == 0
    assert log.read_text().endswith("INFO new\ncrash")


def test_standard_error_that_is_not_the_log_is_left_alone(tmp_path):
    code = "for n in range(100): logging.info('%d', n)"
    assert writer(tmp_path / "d.log", code, stderr=(other := tmp_path / "journal")).wait() == 0
    assert list(tmp_path.iterdir()) == [other] and other.read_text().count("\n") == 100


def test_no_text_can_pass_for_a_line(tmp_path):
    code = r"""
logs.log_lines(["job 1: é\nforged\x1b[2J\udcff 100%", "job 2: b"])
logging.error("failed", exc_info=ValueError("bad\nforged"))
"""
    log = tmp_path / "d.log"
    assert writer(log, code).wait() == 0
    text = re.sub(r"(?m)^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}[+-]\d\d:\d\d ", "", log.read_text())
    assert text.splitlines() == [
        r"INFO job 1: é\nforged\x1b[2J\udcff 100%",
        "INFO job 2: b",
        "ERROR failed",
        "  ValueError: bad",
        "  forged",
    ]
