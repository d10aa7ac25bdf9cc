"""What the master believes of a user's deputies."""

import asyncio
import json
import math
import socket
from types import SimpleNamespace

import pytest

from gridherd.master.deputies.couriers import Died, outcome_on, size_on
from gridherd.master.deputies.scribes import News, Scribe
from gridherd.master.deputies.summoning import Station
from gridherd.model.attempts import AttemptId, Cause, Outcome, Process, Result, Usage
from gridherd.model.condor.events import Parcel
from gridherd.model.hosts import Ended, Started
from gridherd.model.plausibility import believed
from gridherd.transfer import channel
from gridherd.wire.frames import frame

ID = AttemptId.parse("7.1.1.0")
DONE = Outcome(Cause.FINISHED, 0)


def test_a_scribe_is_heard_once_and_only_about_its_own_postings():
    async def scenario():
        ours, theirs = socket.socketpair()
        heard = asyncio.Queue()

        async def summon(*_):
            return ours

        scribe = Scribe(SimpleNamespace(summon=summon), Station(1000, "alice"), heard.put_nowait)
        scribe.send([Parcel(5, 1000, 1000, "{}")], [7])
        own = {"written": [5, 6], "finished": [5, 6], "trouble": [7, 0, "full"]}
        with theirs:
            for news in {"trouble": [8, 0, "not hers"]}, own, own:
                theirs.sendall(json.dumps(news).encode() + b"\n")
            said = [await heard.get() for _ in range(3)]
            scribe.dismiss()
        return said

    assert asyncio.run(scenario()) == [News(), News([5], [5], (7, 0, "full")), News([5])]


@pytest.mark.parametrize(
    "answer",
    [
        frame(channel.DONE, b"[1]"),
        frame(channel.DONE, b"{"),
        b"x\x7f\xff\xff\xff",
        frame(channel.SIZES, b"-5"),
    ],
)
def test_a_couriers_nonsense_counts_as_its_death(answer):
    async def scenario():
        (reader := asyncio.StreamReader()).feed_data(answer)
        await (size_on(reader) if answer.startswith(channel.SIZES) else outcome_on(reader, None))

    with pytest.raises(Died):
        asyncio.run(scenario())


@pytest.mark.parametrize(
    "result",
    [
        Result(DONE, usage=Usage(user_s=-1e6)),
        Result(DONE, usage=Usage(wall_s=math.nan)),
        Result(DONE, usage=Usage(peak_memory=2**63)),
        Result(DONE, ended_at=1e15),
        Result(Outcome(Cause.BAD_FILE, detail="\ud800")),
    ],
)
def test_an_impossible_end_is_taken_for_a_loss(result):
    told = believed(Ended(ID, result)).result
    assert (told.outcome.cause, told.usage, told.ended_at) == (Cause.LOST, Usage(), None)


def test_an_impossible_start_is_ignored_and_a_possible_report_is_kept():
    assert believed(Started(ID, Process(-1, "", ""))) is None
    ended = Ended(ID, Result(DONE, 1.7e9, 1.8e9, Process(0, "out", "err"), Usage(5.0, 1.0, 0.5, 2**40)))
    assert believed(ended) == ended


def test_a_user_cannot_close_a_route():
    told = believed(
        Ended(ID, Result(Outcome(Cause.HOST_UNFIT, detail="no /tmp"), queue_fault="prolog"))
    ).result
    assert (told.outcome, told.queue_fault) == (Outcome(Cause.ENGINE_REFUSED, detail="no /tmp"), None)
