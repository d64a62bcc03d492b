"""EdDSA JWTs. Each says what kind it is, so that one can never pass for another."""

import base64
import hashlib
import hmac
from typing import Any

import jwt
import rfc8785
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jwt.algorithms import OKPAlgorithm

from app.kit.errors import InvalidError


class Signer:
    def __init__(self, secret: bytes) -> None:
        self._pseudonym_key = hmac.digest(secret, b"pseudonyms", "sha256")
        self._cipher_key = hmac.digest(secret, b"secrets at rest", "sha256")
        self._private_key = Ed25519PrivateKey.from_private_bytes(secret)
        self._public_key = self._private_key.public_key()
        jwk = OKPAlgorithm.to_jwk(self._public_key, as_dict=True)
        thumbprint = hashlib.sha256(rfc8785.dumps(jwk)).digest()
        self._key_id = base64.urlsafe_b64encode(thumbprint).decode().rstrip("=")
        self.public_jwk = {**jwk, "kid": self._key_id, "alg": "EdDSA", "use": "sig"}

    def pseudonym(self, name: str) -> str:
        """The same in every process, and of no use to someone who guesses at the name."""
        return hmac.digest(self._pseudonym_key, name.encode(), "sha256").hex()[:32]

    def cipher(self, passphrase: str) -> Fernet:
        """For secrets at rest. Without a passphrase, the database alone is enough to read them."""
        key = hmac.digest(self._cipher_key, passphrase.encode(), "sha256")
        return Fernet(base64.urlsafe_b64encode(key))

    def sign(self, kind: str, claims: dict[str, Any]) -> str:
        payload = {"kind": kind, **claims}
        return jwt.encode(payload, self._private_key, "EdDSA", headers={"kid": self._key_id})

    def verify(self, kind: str, token: str) -> dict[str, Any] | None:
        """The claims, if we signed them as this kind. Expiry is left to the caller's clock."""
        try:
            claims = jwt.decode(token, self._public_key, ["EdDSA"], options={"verify_exp": False})
        except (jwt.InvalidTokenError, ValueError):
            return None
        return claims if claims.get("kind") == kind else None


def digest(value: Any, what: str) -> str:
    """SHA-256, in hex, of the value's RFC 8785 canonical JSON."""
    try:
        return hashlib.sha256(rfc8785.dumps(value)).hexdigest()
    except ValueError:
        message = f"`{what}` holds NaN, a lone surrogate or an integer past 2^53: it has no hash."
        raise InvalidError("invalid_request", message) from None
