"""A small SOAP client that knows no schema: arguments are written as they are given."""

import http.client
import os
import socket
from contextlib import closing
from xml.sax.saxutils import escape

import pytest
from lxml import etree

from gridherd.wire.home import ShortPath

ENVELOPE = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>{}</s:Body></s:Envelope>'


def original_wsdl():
    """It is other people's file, and no package has it, so even CI goes without."""
    if not (path := os.environ.get("BIRDBATH_WSDL")):
        pytest.skip("needs $BIRDBATH_WSDL, the path of Condor's condorSchedd.wsdl")
    return os.path.abspath(path)


def request(operation, inside=""):
    return ENVELOPE.format(f'<c:{operation} xmlns:c="urn:condor">{inside}</c:{operation}>').encode()


def written(value):
    if isinstance(value, dict):
        tags = ((name.replace("_", "-"), part) for name, part in value.items() if part is not None)
        return "".join(f"<{tag}>{written(part)}</{tag}>" for tag, part in tags)
    if isinstance(value, list):
        return "".join(f"<item>{written(item)}</item>" for item in value)
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def plain(element):
    if len(element) and element[0].tag == "item":
        return list(map(plain, element))
    return {child.tag: plain(child) for child in element} or element.text or ""


def strings(**attributes):
    return [{"name": name, "type": "STRING-ATTR", "value": value} for name, value in attributes.items()]


class Soap:
    """With a token it calls on TCP, and else on the master's socket."""

    def __init__(self, live, token=None):
        self.live, self.token = live, token

    def exchange(self, method, path, body=None):
        host = "master" if self.token is None else self.live.client.status()["url"].removeprefix("http://")
        with closing(http.client.HTTPConnection(host)) as connection:
            if self.token is None:
                connection.sock = socket.socket(socket.AF_UNIX)
                with ShortPath(self.live.home.socket) as address:
                    connection.sock.connect(address)
            connection.request(
                method, path, body, {"Authorization": f"Bearer {self.token}"} if self.token else {}
            )
            response = connection.getresponse()
            return response.status, response.read()

    def call(self, operation, **arguments):
        """The status's code and message, and the value."""
        status, body = self.exchange("POST", "/soap", request(operation, written(arguments)))
        assert status == 200, body
        response = plain(etree.fromstring(body).find(".//response"))
        if "code" in response:
            return response["code"], response["message"], None
        return *response.pop("status").values(), next(iter(response.values()), None)

    def do(self, operation, **arguments):
        """The value of a call that must succeed."""
        code, message, value = self.call(operation, **arguments)
        assert code == "SUCCESS", message
        return value
