import socket
import ssl
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
import pytest
from cryptography import x509
from support.live import wait_until
from support.served import Served

from gridherd.cli.setup.listen import to_listening
from gridherd.master.access import listener
from gridherd.master.access.certificates import own_certificate
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening

LOOPBACK = Listening("127.0.0.1", 0)


def serial(path):
    return x509.load_pem_x509_certificate(Path(path).read_bytes()).serial_number


@pytest.mark.parametrize(
    ("address", "plain", "key"),
    [
        ("8443", False, None),
        ("h:65536", False, None),
        ("0.0.0.0:1", True, None),
        ("h:1", False, "k"),
        (None, True, None),
    ],
)
def test_options_that_make_no_sense_are_refused(address, plain, key):
    with pytest.raises(click.UsageError):
        to_listening(address, plain, None, key, ())


def test_an_unusable_certificate_is_named(tmp_path):
    (tmp_path / "junk").write_text("junk")
    for name, words in ("junk", "a PEM certificate"), ("missing", "No such file"):
        with pytest.raises(listener.CannotListen, match=f"{name}: {words}"):
            listener.Listener(
                Home(str(tmp_path)), Listening("127.0.0.1", 0, certificate=str(tmp_path / name)), None
            )


def test_certificates_are_renewed_before_they_expire(tmp_path):
    home, now = Home(str(tmp_path)), datetime.now(UTC)

    def serials(days, listening=LOOPBACK):
        return serial(own_certificate(home, listening, now + timedelta(days))), serial(home.authority)

    master, authority = serials(0)
    assert serials(55) == (master, authority)
    assert (renewed := serials(65))[0] != master and renewed[1] == authority
    assert serials(65, Listening("127.0.0.1", 0, names=["other.example"]))[0] != renewed[0]
    assert serials(2600)[1] != authority


def test_a_running_master_takes_up_a_renewal_that_old_clients_trust(tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "RELOAD_SECONDS", 0.02)
    home = Home(str(tmp_path))
    own_certificate(home, LOOPBACK, datetime.now(UTC) - timedelta(2600))
    trusting = ssl.create_default_context(cafile=home.authority)
    trusting.verify_flags |= ssl.VERIFY_X509_STRICT
    old_authority = serial(home.authority)
    with closing(Served(tmp_path, plain=False)) as served:

        def presented():
            link = socket.create_connection(("127.0.0.1", served.port))
            with trusting.wrap_socket(link, server_hostname="localhost") as secure:
                return secure.getpeercert()["serialNumber"]

        assert serial(home.authority) != old_authority
        first = presented()
        Path(home.tls, "master.pem").unlink()
        wait_until(lambda: presented() != first)
