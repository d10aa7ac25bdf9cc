import re
from pathlib import Path

from support.live import UNTIL_GO, USER


def said(text):
    return re.sub(rf"^{USER}@\S+ ", "", text, flags=re.MULTILINE)


def test_a_queue_is_added_changed_used_and_deleted(live):
    live.sh("qconf -sq all.q | sed 's/^qname.*/qname b.q/; s/^slots.*/slots 1,[node1=2]/' > q")
    code, stdout, stderr = live.outcome("qconf -Aq q")
    assert (code, stdout, said(stderr)) == (0, "", 'added "b.q" to cluster queue list\n')
    assert live.outcome("qconf -Aq q") == (1, "", 'cluster queue "b.q" already exists\n')
    assert (
        said(live.sh("qconf -mattr queue h_rt 1:0:0 b.q@node1")) == 'modified "b.q" in cluster queue list\n'
    )
    live.sh("gridherd down; gridherd up")
    shown = dict(line.split(None, 1) for line in live.sh("qconf -sq b.q@node1").splitlines())
    assert (shown["hostname"], shown["slots"], shown["h_rt"]) == ("node1", "2", "1:0:0")
    assert live.output_of("echo $QUEUE", "-q b.q") == "b.q\n"
    assert "\nslots                 1\n" in live.sh("qconf -purge queue slots b.q@node1; qconf -sq b.q")
    assert live.sh("qconf -dq b.q && qconf -sql") == "all.q\n"


def test_all_that_is_printed_loads_again_unchanged_and_without_warnings(live):
    live.sh("qconf -au ann,bob team; echo 'name p' > f; qconf -Aprj f; echo 'name ann' > f; qconf -Auser f")
    pairs = (
        "q all.q",
        "e node1",
        "e global",
        "p mpi",
        "hgrp @allhosts",
        "u team",
        "prj p",
        "user ann",
        "c",
        "sconf",
        "conf",
    )
    for letters, *name in map(str.split, pairs):
        show = f"qconf -s{letters} {' '.join(name)}"
        before = live.sh(f"{show} | tee saved")
        code, _, stderr = live.outcome(f"qconf -M{letters} saved")
        assert code == 0 and "warning" not in stderr, stderr
        assert live.sh(show) == before


def test_memory_is_one_consumable_and_the_built_in_environments_differ(live):
    live.sh(
        "printf 'mem_free mf MEMORY <= YES NO 0 0\\nh_vmem h_vmem MEMORY <= YES YES 0 0' > c; qconf -Mc c"
    )
    assert "\ngpu " in live.sh("qconf -sc")
    rows = [line.split() for line in live.sh("qconf -sc").splitlines() if not line.startswith("#")]
    assert [row[0] for row in rows if row[2] == "MEMORY" and row[5] in ("YES", "JOB")] == ["mem_free"]
    smp, mpi = (dict(map(str.split, live.sh(f"qconf -sp {name}").splitlines())) for name in ("smp", "mpi"))
    keys = "allocation_rule", "control_slaves", "override_allocation_rule"
    assert [[pe[key] for key in keys] for pe in (smp, mpi)] == [
        ["$pe_slots", "FALSE", "forbidden"],
        ["$fill_up", "TRUE", "allowed"],
    ]


def test_a_new_complex_can_be_offered_and_requested(live):
    live.sh("(qconf -sc; echo 'licence lic INT <= YES JOB 0 0') > c; qconf -Mc c")
    live.sh("qconf -aattr exechost complex_values licence=1 global")
    assert live.output_of("qstat -F lic | grep licence", "-l lic=1") == "\tgc:licence=0\n"
    refused = live.run("qconf -sc | grep -v ^licence > c; qconf -Mc c")
    assert refused.stderr == 'denied: Complex attribute "licence" is still referenced in host "global".\n'


def test_a_setting_without_effect_draws_a_warning(live):
    code, _, stderr = live.outcome("qconf -mattr queue load_thresholds np_load_avg=1.75 all.q")
    assert (code, stderr) == (0, "warning: stored, but without effect in gridherd: load_thresholds\n")


def test_mistakes_change_nothing(live):
    before = live.sh("qconf -sq all.q")
    for command, words in {
        "qconf -aattr queue pe_list nosuch all.q": 'Parallel environment "nosuch" does not exist',
        "qconf -mattr queue slots 2 all.q nosuch.q": 'cluster queue "nosuch.q" does not exist',
        "qconf -mattr queue colour red all.q": '"colour"',
        "qconf -mattr exechost complex_values nosuch=1 node1": "is not a complex attribute",
        "qconf -mattr exechost complex_values 'gpu=3(a b)' node1": "counts 3 devices and names 2",
        "qconf -aattr hostgroup hostlist @allhosts @allhosts": "would contain itself",
        "qconf -mattr pe start_proc_args '/bin/x $nosuch' smp": 'unknown variable "nosuch"',
        "echo 'qname ../x' > q; qconf -Aq q": "not a valid name",
        "qconf -Aq nosuchfile": "No such file",
        "qconf -sq": "usage",
        "qconf -sprjl": "no project list defined",
        "qconf -Astree f": 'unsupported option argument "-Astree"',
    }.items():
        code, stdout, stderr = live.outcome(command)
        assert (code, stdout) == (1, "") and words in stderr
    assert live.sh("qconf -sq all.q") == before


def test_the_editor_forms_apply_an_edit_and_keep_a_bad_one(live):
    live.sh("qconf -mq all.q", EDITOR="sed -i 's/^seq_no.*/seq_no 7/'")
    assert "seq_no                7\n" in live.sh("qconf -sq all.q")
    assert "slots              9\n" in live.sh(
        "qconf -ap p2 && qconf -sp p2", EDITOR="sed -i 's/^slots.*/slots 9/'"
    )

    failed = live.run("qconf -msconf", EDITOR="sed -i 's/^policy.*/policy mine/'", TMPDIR=str(live.tmp))
    assert failed.returncode == 1 and "is not one of fair_share" in failed.stderr
    assert "policy mine" in Path(failed.stderr.split()[-1]).read_text()
    assert "nothing was changed" in live.run("qconf -mc", EDITOR="false").stderr


def test_roles_lists_attribute_files_and_cleaning(live):
    live.sh("qconf -am ann,bob && qconf -dm bob && qconf -ao carl")
    assert live.sh("qconf -sm").split() == sorted(["ann", USER])
    assert live.sh("qconf -so && qconf -do carl") == "carl\n"
    for options, answer in {
        f"-dm {USER}": f'may not remove user "{USER}" from manager list',
        "-am dora,ann": 'manager "ann" already exists',
        "-dm dora": 'denied: manager "dora" does not exist',
        "-so": "no operator defined",
        "-scall": "no calendar defined",
        "-cq nosuch": 'invalid queue or job "nosuch"',
    }.items():
        assert live.outcome(f"qconf {options}") == (1, "", answer + "\n")

    live.write("f", "seq_no 3\r\nslots [node9=2]\r\n")
    live.write("bad", "seq_no 4\nslots many\n")
    live.sh("qconf -Mattr queue f all.q")
    assert live.run("qconf -Mattr queue bad all.q").stderr.endswith("(bad:2)\n")
    assert live.sh("qconf -sobjl queue 'seq*' 3; qconf -sobjl queue seq_no 4") == "all.q\n"
    unused = 'unused setting for attribute "slots" and host "node9" in queue "all.q".\n'
    assert live.outcome("qconf -sds") == (1, unused, "")

    live.wait_for_state(live.submit(UNTIL_GO), "running")
    assert said(live.run("qconf -cq all.q").stderr) == 'purged queue "all.q@node1"\n'
    assert live.states() == []
