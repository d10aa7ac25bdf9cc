from pathlib import Path

from gridherd.cli.setup.sge_root import COMMANDS, PROGRAMS


def test_jobs_and_sandboxes_get_each_command_as_it_is_installed():
    scripts = {path.name: path.read_text() for path in (Path(__file__).parents[2] / "bin").iterdir()}
    modules = dict.fromkeys(COMMANDS, "thin") | PROGRAMS
    assert {*scripts, "gridherd"} == set(modules)
    for name, script in scripts.items():
        assert f"from gridherd.cli.{modules[name]} import main" in script, name
