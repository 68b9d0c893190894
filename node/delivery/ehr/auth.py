"""Credentials for a FHIR server: a bearer token, or SMART Backend Services."""

import time
import uuid
from typing import Any

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from node.config.site_file import FhirDestination, SmartClient
from node.delivery.ehr.client import DeliveryError
from node.network.http import BearerToken, Flow

_ASSERTION_SECONDS = 240  # SMART allows five minutes, and clocks differ
_RENEW_EARLY_SECONDS = 20
_NEVER_UPDATED = ("Device", "ImagingStudy")


def credentials(destination: FhirDestination) -> httpx.Auth | None:
    if destination.smart:
        return _Smart(str(destination.url).rstrip("/"), destination.smart, scope_of(destination))
    return BearerToken(destination.token) if destination.token else None


def scope_of(destination: FhirDestination) -> str:
    """Create, read, update and search, where the node does each. It deletes nothing."""
    if destination.smart and destination.smart.scope:
        return destination.smart.scope
    rights = {each: "crs" if each in _NEVER_UPDATED else "crus" for each in destination.resource_types}
    return " ".join(f"system/{each}.{letters}" for each, letters in ({"Patient": "rs"} | rights).items())


class _Smart(httpx.Auth):
    requires_response_body = True

    def __init__(self, url: str, client: SmartClient, scope: str) -> None:
        self._url, self._client, self._scope = url, client, scope
        self._token, self._expires_at = "", 0.0

    def auth_flow(self, request: httpx.Request) -> Flow:
        for refused in (False, True):
            if refused or time.monotonic() > self._expires_at:
                yield from self._renew(request.extensions)
            request.headers["Authorization"] = f"Bearer {self._token}"
            if (yield request).status_code != 401:
                return

    def _renew(self, extensions: dict[str, object]) -> Flow:
        """`extensions` carries the client's timeouts."""
        options: dict[str, Any] = {"headers": {"Accept": "application/json"}, "extensions": extensions}
        try:
            answer = yield httpx.Request("GET", f"{self._url}/.well-known/smart-configuration", **options)
            token_url = answer.raise_for_status().json()["token_endpoint"]
            if self._url.startswith("https:") and httpx.URL(token_url).scheme != "https":
                raise ValueError("the server names a token endpoint without HTTPS")
            form = {
                "grant_type": "client_credentials",
                "scope": self._scope,
                "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
                "client_assertion": self._assertion(token_url),
            }
            answer = yield httpx.Request("POST", token_url, data=form, **options)
            granted = answer.raise_for_status().json()
            self._token = granted["access_token"]
            self._expires_at = time.monotonic() + float(granted["expires_in"]) - _RENEW_EARLY_SECONDS
        except httpx.HTTPStatusError as error:
            reason = f"SMART answered {error.response.status_code}: check the client's id, key and scope."
            raise DeliveryError(reason, passing=True) from error
        except (OSError, ValueError, KeyError, TypeError, jwt.PyJWTError) as error:
            raise DeliveryError(
                f"SMART authorisation failed ({type(error).__name__}: {error}).", passing=True
            ) from error

    def _assertion(self, token_url: str) -> str:
        client = self._client
        pem = client.private_key_file.read_bytes()
        algorithm = "RS384" if isinstance(load_pem_private_key(pem, None), RSAPrivateKey) else "ES384"
        claims = {
            "iss": client.client_id,
            "sub": client.client_id,
            "aud": token_url,
            "exp": int(time.time()) + _ASSERTION_SECONDS,
            "jti": str(uuid.uuid4()),
        }
        return jwt.encode(claims, pem, algorithm, headers={"kid": client.key_id})
