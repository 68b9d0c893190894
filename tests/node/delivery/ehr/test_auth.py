from contextlib import closing, contextmanager
from urllib.parse import parse_qs

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi import FastAPI, Request, Response

from node.config.site_file import SecretLocation, SmartClient
from node.delivery.ehr.auth import credentials, scope_of
from node.delivery.ehr.client import DeliveryError, FhirClient
from node.server.http import serving
from tests.support.bundles import EHR

IDENTIFIER = {"system": "urn:example", "value": "1"}


@contextmanager
def guarded_server(valid_tokens, public_key=None, **settings):
    app = FastAPI()

    @app.get("/.well-known/smart-configuration")
    def discover(request: Request):
        return {"token_endpoint": f"{request.base_url}token"}

    @app.post("/token")
    async def grant(request: Request):
        (assertion,) = parse_qs((await request.body()).decode())["client_assertion"]
        claims = jwt.decode(
            assertion, public_key, ["ES384"], audience=str(request.url), issuer="node", subject="node"
        )
        assert jwt.get_unverified_header(assertion)["kid"] == "key-1"
        valid_tokens.append(claims["jti"])
        return {"access_token": claims["jti"], "expires_in": 300}

    @app.get("/Patient")
    def search(request: Request):
        allowed = request.headers.get("Authorization", "").removeprefix("Bearer ") in valid_tokens
        return {"resourceType": "Bundle"} if allowed else Response(status_code=401)

    with serving(app, "127.0.0.1", 0) as port:
        destination = EHR.model_copy(update={"url": f"http://127.0.0.1:{port}", **settings})
        with closing(FhirClient(destination.url, credentials(destination))) as client:
            yield client


def test_a_token_file_can_be_replaced_while_the_node_runs(tmp_path):
    (token_file := tmp_path / "token").write_text("expired\n")
    with guarded_server(["fresh"], token=SecretLocation(file=token_file)) as client:
        with pytest.raises(DeliveryError, match="401") as raised:
            client.find("Patient", IDENTIFIER)
        assert raised.value.failure.passing
        token_file.write_text("fresh\r\n")
        assert client.find("Patient", IDENTIFIER) == []


def test_a_smart_token_is_reused_and_renewed_when_refused(tmp_path):
    key, tokens = ec.generate_private_key(ec.SECP384R1()), []
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "key.pem").write_bytes(pem)
    smart = SmartClient(client_id="node", private_key_file=tmp_path / "key.pem", key_id="key-1")
    with guarded_server(tokens, key.public_key(), smart=smart) as client:
        assert client.find("Patient", IDENTIFIER) == client.find("Patient", IDENTIFIER) == []
        (revoked,) = tokens
        tokens.clear()
        assert client.find("Patient", IDENTIFIER) == []
    assert len(tokens) == 1
    assert tokens != [revoked]


def test_the_default_scope_names_just_what_is_used():
    assert scope_of(EHR) == (
        "system/Patient.rs system/Device.crs system/DiagnosticReport.crus "
        "system/ImagingStudy.crs system/Observation.crus"
    )
    assert (
        scope_of(EHR.model_copy(update={"documents_only": True}))
        == "system/Patient.rs system/DocumentReference.crus"
    )
