"""Authentication and authorisation by bearer token."""

import hashlib
import hmac

from indexer.errors import Denied
from indexer.service.config import ServerConfig
from indexer.service.status import ReadOnly


class AccessControl:
    """Without tokens every caller is accepted, which `ServerConfig` allows only on loopback."""

    def __init__(self, config: ServerConfig) -> None:
        tokens = ((config.token, True), (config.read_token, False))
        self._grants = [(_hash_token(token), can_write) for token, can_write in tokens if token]

    def authorise_caller(self, authorization: str, *, write: bool = False) -> None:
        """Raise `Denied` unless the value of the `authorization` header permits the call."""
        if not self._grants:
            return
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Denied(
                'this server requires a token: set INDEXER_TOKEN, or send "authorization: Bearer TOKEN"'
            )
        digest = _hash_token(token)
        grants = [can_write for expected, can_write in self._grants if hmac.compare_digest(expected, digest)]
        if not grants:
            raise Denied("the token is invalid")
        if write and not any(grants):
            raise ReadOnly("the token is read-only")


def _hash_token(token: str) -> bytes:
    """Digests have a fixed length, so the comparison time does not reveal a token's length."""
    return hashlib.sha256(token.encode(errors="backslashreplace")).digest()
