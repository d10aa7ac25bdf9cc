import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridherd.cli.setup.routing import routes_named
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.toml.reading import read_settings
from gridherd.dialects.toml.routes import ROUTE_KEYS
from gridherd.dialects.toml.syntax import show_value
from gridherd.dialects.toml.tables import show_settings
from gridherd.model.settings import HostSetting, Route, Settings, putting
from gridherd.model.settings.defaults import DEFAULTS
from gridherd.wire.home import Home
from gridherd.wire.route_environment import environment_of, remember

NEW = Settings().edited(putting(*DEFAULTS, HostSetting("node1")))
SLURM = '[route.pool]\nengine = "slurm"\n'
CONDOR = '[route.pool]\nengine = "htcondor"\n'
FULL = f"""{SLURM}bin = "/opt/my slurm/bin"
account = 1234
min_version = "22.10"
directives = ["--comment='a, b'", "--qos=low"]
resources = {{ tscratch = "tmp" }}
default = true
"""


def applied(text, settings=NEW):
    return settings.edited(read_settings(text, "site.toml", settings, (), "owner").edits())


def test_values_keep_their_blanks_and_commas_and_are_shown_again():
    route = (site := applied(FULL)).all(Route)["pool"]
    assert (route.bin, route.account) == ("/opt/my slurm/bin", "1234")
    assert route.directives == ("--comment='a, b'", "--qos=low")
    assert applied(show_settings(site)).all(Route) == {"pool": route}


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_the_command_and_the_master_find_the_same_routes_in_a_file_from_another_editor(line_end):
    text = "\ufeff" + FULL.replace("\n", line_end)
    assert routes_named(text) == list(applied(text).all(Route)) == ["pool"]


def test_a_key_is_changed_or_unset_alone_and_a_route_is_removed():
    route = applied('route.pool = { bin = "", max_in_flight = 7 }', applied(FULL)).all(Route)["pool"]
    assert (route.bin, route.max_in_flight, route.account) == (None, 7, "1234")
    assert not applied("route.pool.remove = true", applied(FULL)).all(Route)


@pytest.mark.parametrize(
    ("text", "words", "line"),
    [
        ("\n[route.pool]\ndefault = true", "needs engine", 2),
        ('[route.pool]\nengine = "condor"', 'did you mean "htcondor"?', 2),
        (f'{SLURM}partiton = "a"', 'did you mean "partition"?', 3),
        (f'{CONDOR}partition = "a"', "HTCondor has no partitions", 3),
        (f"{SLURM}shared_filesystem = false", "only HTCondor", 3),
        (f'{SLURM}bin = "~/bin"', "not an absolute path", 3),
        (f"{SLURM}min_version = 22.10", "text in quotes", 3),
        (f'{SLURM}min_version = "new"', "not a version", 3),
        (f"{SLURM}max_in_flight = 0", "from 1 to", 3),
        (f"{SLURM}max_in_flight = true", "a whole number", 3),
        (f'{SLURM}account = "a b"', "not a name", 3),
        (f'{SLURM}directives = ["#SBATCH -p a"]', "an option of sbatch", 3),
        (f'{SLURM}directives = ["--qos=low -J mine"]', "cannot pass on --job-name", 3),
        (f'{SLURM}directives = ["--qos=low"]\nresources = {{ gpu = "wrap" }}', "cannot pass on --wrap", 4),
        (f'{CONDOR}directives = ["log = mine"]', "cannot set log", 3),
        (f'{CONDOR}directives = ["queue 5"]', "a line of a submit description", 3),
        (f'{CONDOR}directives = ["a = 1\\nqueue"]', "control character", 3),
        (f'{SLURM}resources = {{ gpus = "gpu" }}', 'did you mean "gpu"?', 3),
        ('[route."all.q"]\nengine = "slurm"', 'a queue "all.q" already', 1),
        ('[route.node1]\nengine = "slurm"', 'a host "node1" already', 1),
        ('[route."../x"]\nengine = "slurm"', "not a valid name", 1),
        (f'{SLURM}default = true\n[route.b]\nengine = "slurm"\ndefault = true', "cannot both", 3),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, words, line):
    with pytest.raises(BadFile) as error:
        applied(text)
    assert words in str(error.value) and str(error.value).endswith(f"(site.toml:{line})")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("queue.pool.slots = 1", "the name of a route"),
        ('queue."all.q".hostlist = ["pool"]', "the name of a route"),
        ("complex.tscratch.remove = true", 'still referenced in route "pool"'),
    ],
)
def test_other_settings_cannot_break_a_route(text, words):
    with pytest.raises(BadFile, match=words):
        applied(text, applied(FULL))


SCALARS = st.booleans() | st.integers(-1, 9) | st.text('/-a1="\n é', max_size=4)


@given(
    st.sampled_from(ROUTE_KEYS[1:]),
    SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.just("gpu"), SCALARS),
)
def test_any_value_is_refused_with_its_line_or_shown_again(key, value):
    try:
        site = applied(f"{SLURM}{key} = {show_value(value)}")
    except BadFile as error:
        assert str(error).endswith("(site.toml:3)")
    else:
        assert tomllib.loads(shown := show_settings(site))["route"]
        assert applied(shown).all(Route) == site.all(Route)


def test_a_route_gets_the_variables_that_it_was_set_up_with_but_no_stored_secret(tmp_path, monkeypatch):
    home = Home(str(tmp_path))
    remember(home, "pool", {"PATH": "/slurm:/bin", "SLURM_CONF": "/a", "SLURM_JWT": "old", "EDITOR": "ed"})
    monkeypatch.setattr("os.environ", {"PATH": "/bin:/usr/bin", "SLURM_CONF": "/b"})
    assert environment_of(home, "pool") == {"PATH": "/slurm:/bin:/usr/bin", "SLURM_CONF": "/a"}
