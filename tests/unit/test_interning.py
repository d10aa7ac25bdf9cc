"""Keeping records small and quick to read must never change one."""

import math

import pytest

from gridherd.model.attempts import Limits
from gridherd.model.codec import decode, encode
from gridherd.model.interning import MOST_BYTES, share_submission
from gridherd.model.jobs import Submission
from gridherd.model.spec import Identity, JobSpec


def shared(environment):
    made = Submission(1, Identity(7, "alice", 7, "lab"), 0, JobSpec("a", "b", environment=environment), "key")
    share_submission(made)
    return made


def test_like_jobs_keep_their_environment_once():
    # In case the first is the one at which all is forgotten.
    _, first, second = (shared({"PATH": "/bin"}) for _ in range(3))
    assert first.spec.environment is second.spec.environment


@pytest.mark.parametrize("environment", [{"B": "2", "A": "1"}, {"A": "\udcff"}, {"A": "x" * MOST_BYTES}, {}])
def test_sharing_changes_nothing(environment):
    shared({"A": "1", "B": "2"})
    assert list(shared(dict(environment)).spec.environment.items()) == list(environment.items())


@pytest.mark.parametrize(
    "record",
    [
        Limits(hard_time=math.inf, memory_name="/dev/null"),
        Limits(hard_time=1e30),
        JobSpec("é", "\udcff"),
        JobSpec("é", "a"),
    ],
)
def test_any_record_survives_as_ascii(record):
    text = encode(record)
    assert text.isascii()
    assert decode(text, type(record)) == record
