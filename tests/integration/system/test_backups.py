from support.live import wait_until
from support.system import Site


def test_a_system_cluster_moves_to_postgres_and_comes_back_on_a_new_machine(postgres):
    url = postgres.new_database()
    with Site() as site:
        head = site.init("--slots 0")
        site.join("node1")
        job = int(
            head.sh("qsub -terse -cwd -b y 'touch began; until [ -e go ]; do sleep 0.02; done'", "alice")
        )
        wait_until((site.directory_of("alice") / "began").exists)
        assert "only root" in head.run("gridherd backup mine", "alice").stderr
        head.sh("gridherd backup live && gridherd down && gridherd backup idle")
        head.sh(f"gridherd restore idle --spool '{url}' && gridherd up")
        wait_until(lambda: head.run("gridherd status --json").returncode == 0)
        assert head.json("status")["database"] == url

        listen = head.json("invite")["masters"][0]
        head.sh("gridherd backup later && gridherd down && rm -r $GRIDHERD_HOME")
        site.init("--slots 0", listen=listen)
        assert "gridherd init" in head.sh("gridherd down && gridherd restore later --force")
        head.sh("gridherd init")
        head.sh(f"touch go; gridherd wait {job}", "alice")
        assert int(head.sh("qsub -terse -b y true", "alice")) > 1_000_000
