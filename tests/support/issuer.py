"""An issuer of grid tokens, which publishes its keys on loopback."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

AUDIENCE = "https://gateway.example.org:8443"
ALL_SCOPES = "compute.create compute.read compute.modify compute.cancel"
DISCOVERY = "/.well-known/openid-configuration"


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def jwk_of(key, kid):
    kind = jwt.get_algorithm_by_name(algorithm_of(key))
    return kind.to_jwk(key.public_key(), as_dict=True) | {"kid": kid}


def algorithm_of(key):
    return "ES256" if isinstance(key, ec.EllipticCurvePrivateKey) else "RS256"


def signed(url, key, kid="one", now=None, **claims):
    """A WLCG token. `wlcg_ver` stands for `wlcg.ver`, and None leaves a claim out."""
    now = int(now or time.time())
    usual = {"iss": url, "sub": "pilot", "aud": AUDIENCE, "iat": now, "nbf": now, "exp": now + 600}
    claims = usual | {"jti": "1", "scope": ALL_SCOPES, "wlcg_ver": "1.0"} | claims
    payload = {name.replace("wlcg_", "wlcg."): value for name, value in claims.items() if value is not None}
    return jwt.PyJWS().encode(json.dumps(payload).encode(), key, algorithm_of(key), {"kid": kid})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        issuer.asked.append(self.path)
        status, headers, body = issuer.answer(self.path)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class LoopbackIssuer:
    """`answers` has a status, headers and a body for each path that is to differ from the usual."""

    def __init__(self, path="", tls=None):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.issuer, self._server.handle_error = self, lambda *_: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url, self._path = self.origin + path, path
        self.keys, self.answers, self.asked = {"one": new_key()}, {}, []
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, path):
        usual = {
            self._path + DISCOVERY: {"issuer": self.url, "jwks_uri": f"{self.origin}/jwks"},
            "/jwks": {"keys": [jwk_of(key, kid) for kid, key in self.keys.items()]},
        }
        found = (200, {}, json.dumps(usual[path]).encode()) if path in usual else (404, {}, b"")
        return self.answers.get(path, found)

    def token(self, kid="one", **claims):
        return signed(self.url, self.keys[kid], kid, **claims)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


if __name__ == "__main__":
    # For a loopback in another network namespace. It prints a token, and lasts as long as its input.
    issuer = LoopbackIssuer()
    print(issuer.url, issuer.token(**json.loads(sys.argv[1])), flush=True)
    sys.stdin.read()
