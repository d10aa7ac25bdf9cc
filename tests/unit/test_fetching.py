"""Where a client puts what the master lists, however that is named."""

import pytest

from gridherd import Error
from gridherd.client.fetching import place_of
from gridherd.model.api.files import FileRole, SpooledFile, SpooledProc


def place(root, name, target=None, directory="/from", **options):
    proc = SpooledProc(proc=0, ended=True, submitted_from="/from", directory=directory, files=[])
    file = SpooledFile(
        name=name, target=target or name, role=FileRole.OUTPUT, size=0, executable=False, sha256=""
    )
    return place_of(proc, file, root, {}, anywhere=options.get("anywhere", False))


@pytest.mark.parametrize("name", ["../x", "/etc/x", "a/../../x", "", ".", "a\0"])
def test_no_name_leads_out_even_where_remaps_may(tmp_path, name):
    with pytest.raises(Error, match="leads out"):
        place(tmp_path, name, anywhere=True)


@pytest.mark.parametrize(
    ("name", "target", "directory"),
    [
        ("x", "/etc/x", "/from"),
        ("x", "/from/../x", "/from"),
        ("x", "x", "/from/.."),
        ("link/x", "link/x", "/from"),
        ("x", "link", "/from"),
    ],
)
def test_no_remap_directory_or_link_leads_out(tmp_path, name, target, directory):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    with pytest.raises(Error, match="outside"):
        place(tmp_path, name, target, directory)


def test_the_directory_stands_for_the_one_submitted_from(tmp_path):
    assert place(tmp_path, "x", directory="/from/run1") == tmp_path / "run1/x"
    assert place(tmp_path, "x", "/from/y", "/from/run1") == tmp_path / "y"
    assert place(tmp_path, "x", directory="/elsewhere") == tmp_path / "x"
