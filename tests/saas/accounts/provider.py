"""An OpenID Connect provider on loopback, which signs in whoever `claims` describes."""

import base64
import time
from contextlib import contextmanager
from hashlib import sha256
from threading import Thread
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.utils import redirect

CLIENT_ID, CLIENT_SECRET = "freehold", "a client secret"


class Provider:
    def __init__(self):
        self.key = rsa.generate_private_key(65537, 2048)
        self.claims, self.challenge, self.url = {}, None, None

    @Request.application
    def __call__(self, request):
        response = Response(content_type="application/json")
        match request.path:
            case "/.well-known/openid-configuration":
                names = ("authorization", "token", "userinfo")
                body = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
                body |= {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
            case "/authorization":
                self.challenge = request.args["code_challenge"]
                query = urlencode({"code": "granted", "state": request.args["state"]})
                return redirect(f"{request.args['redirect_uri']}?{query}")
            case "/token" if self._may_redeem(request.form):
                about = {"iss": self.url, "aud": CLIENT_ID, "exp": time.time() + 60}
                about["jti"] = self.challenge
                token = jwt.encode(self.claims | about, self.key, "RS256")
                body = {"access_token": "access", "token_type": "Bearer", "id_token": token}
            case "/userinfo":
                body = self.claims
            case _:
                return Response(status=400)
        response.data = response.json_module.dumps(body)
        return response

    def _may_redeem(self, form):
        digest = sha256(form["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        return (form["client_secret"], challenge) == (CLIENT_SECRET, self.challenge)


@contextmanager
def running_provider():
    provider = Provider()
    server = make_server("127.0.0.1", 0, provider)
    provider.url = f"http://127.0.0.1:{server.port}"
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield provider
    finally:
        server.shutdown()
