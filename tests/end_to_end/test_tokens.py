import json
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from support.served import Served, read_to_end

from gridherd.master.access import keyring
from gridherd.model.tokens import Scope
from gridherd.spool.database import CommitFailed


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(Served(tmp_path_factory.mktemp("tokens"), tick=0.02)) as served:
        served.json("POST", "jobs", {"format": "command", "command": ["true"], "hold": True})
        yield served


def make(served, maker=None, **wanted):
    return served.json("POST", "tokens", wanted, maker)


def code(served, token, method="GET", path="status", body=None):
    return json.loads(served.call(token, method, f"/v1/{path}", body).text).get("code")


def watching(served, token):
    link = served.remote().connect(20)
    link.sendall(f"GET /v1/jobs/1/watch HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n".encode())
    assert b" 200 " in link.recv(2**16)
    return link


def test_a_token_makes_none_with_more_than_it_has(served):
    maker = make(served, user="alice", scopes=["read", "admin"], lifetime_s=600)
    for more in {"scopes": ["submit"]}, {"lifetime_s": 601}, {"user": "bob"}:
        assert code(served, maker["token"], "POST", "tokens", more) == "forbidden"
    made = make(served, maker["token"])
    assert (made["user"], made["scopes"], made["expires_at"]) == ("alice", ["read"], maker["expires_at"])
    assert code(served, made["token"], "POST", "tokens") == "insufficient_scope"


def test_by_default_it_lasts_90_days_and_cannot_administer(served):
    made = make(served)
    assert made["scopes"] == ["read", "submit", "control"]
    assert datetime.fromisoformat(made["expires_at"]).timestamp() == pytest.approx(
        time.time() + 90 * 86400, abs=600
    )


def test_a_manager_neither_makes_nor_revokes_the_owners(served):
    served.call(served.owner, "POST", "/internal/commands/qconf", {"arguments": ["-am", "boss"]})
    boss, other, owners = served.token(*Scope, user="boss"), make(served, user="bob"), make(served)
    assert code(served, boss, "POST", "tokens", {"user": owners["user"]}) == "forbidden"
    assert code(served, boss, "DELETE", f"tokens/{owners['id']}") == "unknown_token"
    assert served.json("DELETE", f"tokens/{other['id']}", token=boss)[0]["user"] == "bob"


def test_revoking_ends_its_streams_and_the_tokens_that_it_made(served):
    first = make(served, scopes=["read", "admin"])
    second = make(served, first["token"], scopes=["read", "admin"])
    third = make(served, second["token"])
    with watching(served, third["token"]) as stream:
        assert len(served.json("DELETE", f"tokens/{first['id']}", token=first["token"])) == 3
        read_to_end(stream)
    assert {code(served, made["token"]) for made in (first, second, third)} == {"bad_token"}


def test_expiry_ends_its_streams(served):
    with watching(served, token := served.token(lifetime_s=1)) as stream:
        read_to_end(stream)
    assert code(served, token) == "expired_token"


def test_a_revocation_that_cannot_be_stored_holds_and_can_be_repeated(served, monkeypatch):
    def fail(*_):
        raise CommitFailed("the disk is full")

    made = make(served)
    with monkeypatch.context() as patch:
        patch.setattr(keyring, "store_tokens", fail)
        assert code(served, served.owner, "DELETE", f"tokens/{made['id']}") == "cannot_commit"
    assert code(served, made["token"]) == "bad_token"
    assert served.json("DELETE", f"tokens/{made['id']}")[0]["id"] == made["id"]


def test_only_its_hash_is_kept(served):
    made = make(served, label="for the dashboard")
    stored = b"".join(path.read_bytes() for path in Path(served.home.path).glob("spool.db*"))
    assert b"for the dashboard" in stored
    assert made["token"].encode() not in stored
    assert made["token"] not in str(served.json("GET", "tokens"))
    assert made["id"] not in served.json("GET", "config")["text"]


@pytest.mark.parametrize("wanted", [{"user": "a b"}, {"user": "a\n"}, {"lifetime_s": 0}, {"scopes": ["all"]}])
def test_a_bad_request_names_its_field(served, wanted):
    problem = json.loads(served.call(served.owner, "POST", "/v1/tokens", wanted).text)
    assert (problem["status"], problem["field"].split("/")[1]) == (422, *wanted)
