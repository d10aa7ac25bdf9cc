"""The dashboard's keys, and its reading of output."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridherd.dashboard import output
from gridherd.dashboard.access import KEY_SECONDS, Sessions
from gridherd.dashboard.output import Piece, read_piece
from gridherd.model.api.problems import Problem


def test_a_key_that_is_not_used_in_time_is_void():
    now = 0
    sessions = Sessions(lambda: now)
    first, second = sessions.new_key(), sessions.new_key()
    now = KEY_SECONDS - 1
    assert sessions.trade(first)
    now = KEY_SECONDS + 1
    with pytest.raises(Problem, match="too old"):
        sessions.trade(second)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "PIECE_BYTES", 5)
    return tmp_path / "out"


@settings(max_examples=25)
@given(writes=st.lists(st.binary(max_size=4) | st.text(max_size=6).map(str.encode), max_size=8))
def test_pieces_of_a_growing_file_add_up_to_its_text(file, writes):
    text, offset, whole = "", 0, b"".join(writes)
    for size in *range(0, len(whole), 3), len(whole):
        file.write_bytes(whole[:size])
        while (piece := read_piece(str(file), offset, may_grow=size < len(whole))).next > offset:
            text, offset = text + piece.text, piece.next
    assert (text, offset) == (whole.decode(errors="replace"), len(whole))


def test_by_default_it_is_the_end_from_a_whole_character_on(file):
    file.write_text("a€€")
    assert read_piece(str(file), None, may_grow=True) == Piece(str(file), "€", 4, 7, 7)


def test_a_file_that_has_shrunk_is_read_from_its_start(file):
    file.write_text("new")
    assert read_piece(str(file), 100, may_grow=True) == Piece(str(file), "new", 0, 3, 3)


def test_a_pipe_or_a_device_is_not_opened(file):
    os.mkfifo(file)
    for path in str(file), "/dev/zero":
        assert read_piece(path, 0, may_grow=True) == Piece(path)
