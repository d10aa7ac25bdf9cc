import shutil
import subprocess
from pathlib import Path

from support.live import BIN
from support.needs import lacking

CELL = Path(__file__).parents[1] / "peers" / "gridengine"
FURNISH_AND_DUMP = r"""
qconf -au ann,@staff team
printf 'name p\noticket 0\nfshare 5\nacl team\nxacl NONE\n' > f && qconf -Aprj f
printf 'calendar_name night\nyear NONE\nweek mon-fri=6-20\n' > f && qconf -Acal f
printf '{\nname q\nenabled TRUE\nlimit users {*} to slots=2\n}\n' > f && qconf -Arqs f
qconf -mattr queue tmpdir /tmp all.q
qconf -mattr queue slots 7 all.q@node2
qconf -mattr queue prolog root@/bin/true all.q
qconf -ao bob
for options in "$@"; do qconf $options; done > printed
PATH="$OURS:$PATH" gridherd import gridengine --dump-only dump
"""
SHOWN = "-su team", "-sprj p", "-srqs", "-so", "-shgrp @allhosts"


def test_a_real_cell_is_dumped_and_imported(as_root, unstarted):
    if not shutil.which("qconf", path="/usr/bin"):
        lacking("Debian's Grid Engine packages")
    cell = ["timeout", "90", CELL, "--hosts", "2", "--", "env", f"OURS={BIN}"]
    subprocess.run([*cell, "sh", "-ec", FURNISH_AND_DUMP, "sh", *SHOWN], cwd=unstarted.work, check=True)

    live = unstarted.start(hosts=2)
    said = live.sh("gridherd import gridengine dump")
    assert "dump/calendars/night:1" in said and "root@/bin/true is left out" in said
    assert "not recognised" not in said and "Jobs will wait" not in said
    assert "".join(live.sh(f"qconf {options}") for options in SHOWN) == live.read("printed")
    assert "slots                 4,[node2=7]\n" in live.sh("qconf -sq all.q")
    assert live.output_of("echo $NSLOTS", "-pe mpi 2") == "2\n"
