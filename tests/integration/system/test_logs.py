"""The log of a master that cannot write in its directory."""

import os
from pathlib import Path

from support.live import wait_until

from gridherd.wire.log_files import LONGEST_BYTES


def test_the_execd_rotates_the_masters_log_and_the_master_follows(head):
    log = Path(head.home.master_log)
    os.truncate(log, LONGEST_BYTES)
    account = os.stat(head.home.private).st_uid
    wait_until(lambda: os.path.exists(f"{log}.1") and log.exists() and log.stat().st_uid == account != 0)
    job = head.sh("qsub -terse -h -N after -b y true", "alice").strip()
    wait_until(lambda: f"job {job}: task 1 submitted by alice as 'after'" in log.read_text())
    assert log.stat().st_mode & 0o777 == 0o600


def test_any_user_gets_metrics_and_health_from_the_execds_socket(head):
    curl = f"curl -sf --unix-socket {head.home.vouching_socket} http://master"
    assert 'gridherd_host_up{host="head"} 1.0' in head.sh(f"{curl}/metrics", "bob")
    assert head.sh(f"{curl}/health", "bob") == '{"status": "ok"}'
