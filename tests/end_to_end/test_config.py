import os
import tomllib

from support.live import BIN

SITE = '[queue."b.q"]\nhostlist = ["@allhosts"]\nslots = 2\n'


def test_a_file_is_tried_applied_and_kept_and_a_bad_one_changes_nothing(live):
    live.write("é site.toml", SITE)
    difference = '+ [queue."b.q"]\n+ hostlist = ["@allhosts"]\n+ slots = 2\n'
    assert live.sh("gridherd config apply -n 'é site.toml'").startswith(difference + "Dry run")
    assert live.outcome("gridherd config apply -", SITE + "[pe.mpi]\nslot = 1") == (
        1,
        "",
        'gridherd: pe.mpi.slot: unknown key; did you mean "slots"? (-:5)\n',
    )
    assert live.sh("gridherd config apply 'é site.toml'") == difference + "Applied: 1 added\n"
    assert live.output_of("echo $QUEUE", "-q b.q") == "b.q\n"
    assert (
        "No mail can be sent" in live.outcome("gridherd config apply -n -", 'cluster.mailer = "mail -t"')[2]
    )
    assert live.sh("gridherd config show | tee all | gridherd config apply -") == "No changes\n"
    assert tomllib.loads(live.read("all"))["queue"]["b.q"]["slots"] == 2


def test_a_directory_is_imported_whole_or_not_at_all(live):
    live.sh(
        "mkdir -p 'é dump/q'; qconf -sq all.q | sed 's/all.q/b.q/; /^tmpdir/s,/.*,/no/such,' > 'é dump/q/b'"
    )
    live.write("é dump/pe", "pe_name p\nslots many\n")
    code, _, stderr = live.outcome("gridherd import gridengine 'é dump'")
    assert code == 1 and stderr.endswith("(é dump/pe:2)\n") and live.sh("qconf -sql") == "all.q\n"

    live.write("é dump/pe", "pe_name p\nurgency_slots max\n")
    said = live.sh("gridherd import gridengine 'é dump'")
    assert 'é dump/pe:2: parallel environment "p": urgency_slots max' in said
    assert "Jobs will wait on the hosts that lack /no/such" in said
    assert live.sh("qconf -sql") == "all.q\nb.q\n"

    # Only gridherd's qconf is on this PATH: as it is, and behind a wrapper.
    live.write("qconf", f'#!/bin/sh\nexec "{BIN}/qconf" "$@"\n')
    os.chmod(live.work / "qconf", 0o755)
    code, _, stderr = live.outcome(f'PATH="{BIN}:$PWD" gridherd import gridengine --dump-only new')
    assert code == 1 and "no qconf of a running Grid Engine cell" in stderr
    assert not (live.work / "new").exists()


def test_a_sandbox_starts_with_a_file(unstarted):
    unstarted.write("site.toml", SITE)
    assert unstarted.sh("gridherd sandbox --config site.toml -- qconf -sql") == "all.q\nb.q\n"
    code, stdout, stderr = unstarted.outcome("gridherd sandbox --config - -- echo ran", "[queu]")
    assert (code, stdout) == (125, "") and 'did you mean "queue"?' in stderr
