"""Fetching and keeping an issuer's keys, with a real issuer on loopback and a fake clock."""

import asyncio
import json
import socket
import ssl
import subprocess
import time
from contextlib import closing

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.issuer import DISCOVERY, LoopbackIssuer, new_key

from gridherd.master.issuers import fetching
from gridherd.master.issuers.fetching import NoKeys, fetch, keys_in
from gridherd.master.issuers.keys import FRESH_SECONDS, KEPT_SECONDS, PAUSE_SECONDS, IssuerKeys
from gridherd.model.api.problems import Problem
from gridherd.model.settings import Issuer

DOWN = 503, {}, b""


@pytest.fixture
def issuer():
    with closing(LoopbackIssuer()) as issuer:
        yield issuer


class Cache:
    def __init__(self, directory, **setting):
        self.ahead = 0
        self._keys = IssuerKeys(Issuer("vo", **setting), directory, lambda: time.time() + self.ahead)

    def find(self, *kids):
        """All at once. For each, how many keys fit, or the problem's code."""

        async def find_all():
            return await asyncio.gather(*map(self._keys.find, kids), return_exceptions=True)

        return [found.code if isinstance(found, Problem) else len(found) for found in asyncio.run(find_all())]


def fetched(url, **setting):
    return [key.kid for key in keys_in(asyncio.run(fetch(Issuer("vo", url=url, **setting))))]


def test_a_new_key_is_found_but_unknown_kids_do_not_flood_the_issuer(issuer, tmp_path):
    cache = Cache(tmp_path, url=issuer.url)
    assert cache.find("one", "one", "two") == [1, 1, "bad_token"]
    issuer.keys["two"] = new_key()
    assert cache.find("two", *map(str, range(50))) == ["bad_token"] * 51
    assert issuer.asked == [DISCOVERY, "/jwks"]
    cache.ahead = PAUSE_SECONDS
    assert cache.find("one") == [1]
    assert len(issuer.asked) == 2
    assert cache.find("two", "three") == [1, "bad_token"]
    assert len(issuer.asked) == 4


def test_a_key_that_is_withdrawn_counts_for_an_hour_at_most(issuer, tmp_path):
    cache = Cache(tmp_path, url=issuer.url)
    assert cache.find("one") == [1]
    issuer.keys, cache.ahead = {}, FRESH_SECONDS
    assert cache.find("one") == ["bad_token"]


@pytest.mark.parametrize("answer", [DOWN, (200, {}, b"<p>Back soon"), (200, {}, b'{"error": 1}')])
def test_keys_outlast_an_outage_and_a_restart_for_four_days(issuer, tmp_path, answer, caplog):
    cache = Cache(tmp_path, url=issuer.url)
    assert cache.find("one") == [1]
    issuer.answers["/jwks"], cache.ahead = answer, FRESH_SECONDS
    assert cache.find("one", "two") == [1, "issuer_unavailable"]
    assert f"cannot get the keys of {issuer.url}" in caplog.text
    restarted = Cache(tmp_path, url=issuer.url)
    assert restarted.find("one") == [1]
    restarted.ahead = KEPT_SECONDS + 1
    assert restarted.find("one") == ["issuer_unavailable"]
    issuer.answers, restarted.ahead = {}, KEPT_SECONDS + 1 + PAUSE_SECONDS
    assert restarted.find("one") == [1]


def test_a_file_of_keys_is_read_again_and_the_issuer_is_never_asked(issuer, tmp_path):
    cache = Cache(tmp_path, url=issuer.url, keys=str(path := tmp_path / "the keys"))
    assert cache.find("one") == ["issuer_unavailable"]
    path.write_bytes(issuer.answer("/jwks")[2])
    cache.ahead += PAUSE_SECONDS
    assert cache.find("one", "two") == [1, "bad_token"]
    path.write_bytes(new_key().public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo) * 2)
    cache.ahead += PAUSE_SECONDS
    assert cache.find("one", None) == [2, 2]
    assert not issuer.asked


def test_an_issuer_with_a_path_may_have_its_document_in_either_place():
    with closing(LoopbackIssuer("/vo")) as issuer:
        assert fetched(issuer.url + "/") == ["one"]
        issuer.answers = {f"{DISCOVERY}/vo": issuer.answer(f"/vo{DISCOVERY}"), f"/vo{DISCOVERY}": DOWN}
        issuer.answers |= {"/moved": issuer.answer("/jwks"), "/jwks": (301, {"Location": "moved"}, b"")}
        assert fetched(issuer.url) == ["one"]


@pytest.mark.parametrize(
    ("path", "answer", "why"),
    [
        ("/jwks", (200, {}, b" " * (2**20 + 1)), "larger than 1 MiB"),
        ("/jwks", (302, {"Location": "/jwks"}, b""), "redirections"),
        ("/jwks", (302, {"Location": "ftp://127.0.0.1/"}, b""), "not an https"),
        (DISCOVERY, (200, {}, b"[" * 100_000), "no discovery document"),
        (DISCOVERY, (200, {}, json.dumps({"issuer": "x", "jwks_uri": "/"}).encode()), "another issuer"),
    ],
    ids=["large", "loop", "scheme", "nested", "other"],
)
def test_a_bad_answer_is_refused(issuer, path, answer, why):
    issuer.answers[path] = answer
    with pytest.raises(NoKeys, match=why):
        fetched(issuer.url)


def test_a_silent_issuer_is_given_up(monkeypatch):
    monkeypatch.setattr(fetching, "MOST_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(NoKeys, match="no answer within"):
        fetched(f"http://127.0.0.1:{silent.getsockname()[1]}")


def test_an_issuers_certificate_is_checked(tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    options = "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=issuer".split()
    options += "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run(["openssl", "req", *options], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with closing(LoopbackIssuer(tls=tls)) as issuer:
        assert fetched(issuer.url, ca_file=str(certificate)) == ["one"]
        with pytest.raises(NoKeys, match="certificate verify failed"):
            fetched(issuer.url)
        with pytest.raises(NoKeys, match="cannot read certificates"):
            fetched(issuer.url, ca_file=str(key))
