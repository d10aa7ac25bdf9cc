"""The two profiles' rules, the map of users, the issuer's setting, and finding a token."""

import json
import os
import random

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.issuer import ALL_SCOPES, AUDIENCE, jwk_of, new_key, signed

from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.toml.reading import read_settings
from gridherd.dialects.toml.tables import show_settings
from gridherd.master.issuers.claims import ANY_WLCG, peek, verify
from gridherd.master.issuers.fetching import keys_in
from gridherd.model.api.problems import Problem
from gridherd.model.grid import GridIdentity
from gridherd.model.issuers import is_safe_url, rule_for
from gridherd.model.settings import Issuer, Settings, UserRule, putting
from gridherd.model.settings.defaults import DEFAULTS
from gridherd.wire.bearer import find_token

URL, NOW, KEY = "https://cms.example.org/", 1_800_000_000, new_key()
CMS = Issuer("cms", url=URL, audiences=(AUDIENCE,))
SCITOKEN = {"wlcg_ver": None, "ver": "scitoken:2.0"}
SETTING = f"""[issuer.cms]
url = "{URL}"
audiences = ["{AUDIENCE}"]
map = [{{ group = "/cms/prod*", user = "cmsprod" }}, {{ user = "cms" }}, {{ subject = "[x]", ban = true }}]
"""


def checked(token=None, issuer=CMS, keys=(KEY,), **claims):
    peek(token := token or signed(URL, KEY, now=NOW, **claims))
    return verify(token, [key.public_key() for key in keys], issuer, NOW)


def pem_of(key):
    return key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def applied(text, before=None):
    before = before or Settings().edited(putting(*DEFAULTS))
    return before.edited(read_settings(text, "site.toml", before, [], "me").edits())


@pytest.mark.parametrize(
    "claims",
    [
        {"wlcg_ver": "1.7", "client_id": "unknown claims are passed over"},
        {"aud": ["other", AUDIENCE], "nbf": None},
        {"aud": ANY_WLCG},
        {"nbf": NOW + 60, "iat": NOW + 60, "exp": NOW + 0.5},
        SCITOKEN | {"aud": "ANY", "client_id": "x"},
        {"wlcg_ver": None},
    ],
)
def test_a_token_of_either_profile_is_taken(claims):
    assert checked(**claims).who == GridIdentity(URL, "pilot", (), "cms")


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"exp": NOW}, "expired at"),
        ({"exp": None}, "`exp`"),
        ({"exp": "never"}, r"\$.exp"),
        ({"exp": float("nan")}, "not valid"),
        ({"nbf": NOW + 61}, "not valid before"),
        ({"iat": NOW + 61}, "not valid before"),
        ({"aud": AUDIENCE + "/"}, f"ask for one with {AUDIENCE}"),
        ({"aud": []}, "audience"),
        ({"aud": None}, "`aud`"),
        ({"aud": "ANY"}, "audience"),
        (SCITOKEN | {"aud": ANY_WLCG}, "audience"),
        ({"iss": URL.rstrip("/")}, "issuer"),
        ({"sub": None}, "`sub`"),
        ({"sub": "two\nlines"}, r"\$.sub"),
        ({"wlcg_groups": "/cms"}, "wlcg.groups"),
        ({"wlcg_ver": "2.0"}, "only 1.x"),
        (SCITOKEN | {"ver": "scitoken:3.0"}, "ver is"),
        ({"wlcg_ver": None, "site": "east"}, "cannot have the claim 'site'"),
    ],
)
def test_a_token_that_breaks_a_rule_is_told_which(claims, why):
    with pytest.raises(Problem, match=why) as caught:
        checked(**claims)
    assert caught.value.status == 401


def test_a_site_may_refuse_tokens_that_are_for_everyone():
    with pytest.raises(Problem, match="audience"):
        checked(issuer=Issuer("cms", url=URL, audiences=(AUDIENCE,), any_audience=False), aud=ANY_WLCG)


def test_only_the_issuers_own_keys_and_two_algorithms_count():
    large = rsa.generate_private_key(65537, 2048)
    assert checked(signed(URL, large, now=NOW), keys=[KEY, large]).expires_at == NOW + 600
    for other in large, new_key():
        with pytest.raises(Problem, match="signature"):
            checked(signed(URL, other, now=NOW))
    for key, algorithm in (None, "none"), ("s" * 32, "HS256"), (large, "RS512"):
        with pytest.raises(Problem, match=f"algorithm is '{algorithm}'"):
            checked(jwt.encode({"iss": URL}, key, algorithm), keys=[large])


def test_a_damaged_token_is_refused_and_never_quoted():
    draw, token = random.Random(9), signed(URL, KEY, now=NOW)
    for _ in range(300):
        at = draw.randrange(len(token) - 2)
        damaged = token[:at] + draw.choice(["..", "é", "\udc80", "AA", " A"]) + token[at + 1 :]
        with pytest.raises(Problem) as caught:
            checked(damaged)
        assert token[-30:-10] not in str(caught.value)


@pytest.mark.parametrize(
    ("scope", "granted"),
    [
        ("openid compute.read storage.read:/", "compute.read"),
        ("compute.create:/ compute.cancel:/some compute Compute.Read", "compute.create"),
        ("condor:/READ", "compute.read"),
        ("condor:/WRITE", "compute.create compute.modify compute.cancel"),
        ("condor:/ADMINISTRATOR admin", ""),
        (ALL_SCOPES, ALL_SCOPES),
    ],
)
def test_scopes(scope, granted):
    assert checked(scope=scope).scopes == set(granted.split())


def test_keys_that_suit_neither_algorithm_are_passed_over():
    weak, other_curve = rsa.generate_private_key(65537, 1024), ec.generate_private_key(ec.SECP384R1())
    unfit = [{"kty": "oct", "k": "c2VjcmV0"}, {"kty": "RSA"}, {"alg": []}, jwk_of(KEY, "e") | {"use": "enc"}]
    published = json.dumps({"keys": [*unfit, jwk_of(weak, "w"), jwk_of(other_curve, "o"), jwk_of(KEY, "k")]})
    assert keys_in(published.encode("utf-8-sig")) == [("k", KEY.public_key())]
    saved = b"# ours\n" + pem_of(weak) + pem_of(KEY).replace(b"\n", b"\r\n")
    assert keys_in(saved) == [(None, KEY.public_key())]


def test_the_first_rule_counts_and_a_ban_wins_wherever_it_stands():
    issuer = applied(SETTING).all(Issuer)["cms"]
    assert rule_for(issuer, GridIdentity(URL, "a", ("/cms", "/cms/production"))).user == "cmsprod"
    assert rule_for(issuer, GridIdentity(URL, "a", ("/cms",))).user == "cms"
    assert rule_for(issuer, GridIdentity(URL, "[x]", ("/cms/production",))).ban
    parent = Issuer("cms", map=(UserRule(group="/cms", user="cms"),))
    assert rule_for(parent, GridIdentity(URL, "a", ("/cms/child",))) is None


def test_an_issuer_is_shown_as_it_was_read_and_can_be_removed():
    settings = applied(SETTING + 'keys = "/etc/cms keys.pem"\nany_audience = false')
    assert applied(show_settings(settings)).all(Issuer) == settings.all(Issuer)
    assert applied('[issuer.cms]\nkeys = ""', settings).all(Issuer)["cms"].keys is None
    assert not applied("[issuer.cms]\nremove = true", settings).all(Issuer)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("https://cms", "http://cms", r"only for loopback \(site.toml:2"),
        ("audiences", "audience", "audiences"),
        (f'["{AUDIENCE}"]', "[]", "an issuer needs it"),
        ('"cmsprod"', '"root"', "not root"),
        ("ban = true", 'ban = true, user = "x"', "either a user or"),
        ("ban = true", 'ban = "yes"', "true or false"),
        ("subject =", "subjects =", "unknown key subjects"),
        ('"/cms/prod*"', '"cms"', "starts with /"),
        ("map =", 'keys = "keys.pem"\nmap =', "absolute path"),
        ("[issuer.cms]", SETTING + "[issuer.twin]", "has the same"),
    ],
)
def test_a_bad_setting_is_refused(old, new, why):
    with pytest.raises(BadFile, match=why):
        applied(SETTING.replace(old, new))


def test_only_an_issuer_on_loopback_may_point_to_plain_http():
    assert is_safe_url("http://[::1]:8/jwks", "http://localhost:8")
    assert not is_safe_url("http://127.0.0.1/jwks", URL)
    assert not is_safe_url("http://keys.example.org/", "http://localhost:8")
    assert not is_safe_url("file:///keys", URL)


def test_a_token_is_looked_for_in_the_wlcgs_order(tmp_path, monkeypatch):
    (tmp_path / "named").write_text("\ufeff third\r\n")
    (tmp_path / f"bt_u{os.geteuid()}").write_text("fourth\n")
    places = {"GRIDHERD_TOKEN": "first", "BEARER_TOKEN": " second\n", "BEARER_TOKEN_FILE": tmp_path / "named"}
    for name, value in (places | {"XDG_RUNTIME_DIR": tmp_path}).items():
        monkeypatch.setenv(name, str(value))
    for name, expected in zip(places, ["first", "second", "third"], strict=True):
        assert find_token() == expected
        monkeypatch.setenv(name, "")
    assert find_token() == "fourth"
    monkeypatch.setenv("BEARER_TOKEN_FILE", str(tmp_path / "missing"))
    with pytest.raises(FileNotFoundError):
        find_token()
