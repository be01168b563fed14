"""Request ids, which make a repeated write apply once.

A commit records the requests that it applies. Before that, a small marker file for the id says from which
version on to look for it, so a lookup costs the same however many requests came before.
"""

import hashlib
import time
from contextlib import suppress
from typing import NamedTuple

import orjson

from indexer.errors import Damaged, InvalidInput
from indexer.store.checksums import add_checksum, read_checksummed
from indexer.store.location import PRIVATE_DIRECTORY, Location, MissingFile
from indexer.store.log import Log
from indexer.store.snapshot import Snapshot

REQUEST_DIRECTORY = f"{PRIVATE_DIRECTORY}/requests"
REQUEST_RETENTION_SECONDS = 86_400
MAX_REQUEST_ID_LENGTH = 128


class RequestOutcome(NamedTuple):
    fingerprint: str | None
    """A digest of the operation and its arguments. Format 1 recorded none."""
    version: int
    graph_count: int
    added: int = 0
    removed: int = 0


class Request:
    """One attempt at a write that has a request id."""

    def __init__(self, location: Location, request_id: str, fingerprint: str | None) -> None:
        if not isinstance(request_id, str):
            raise InvalidInput(f"request_id must be text, not {request_id!r}")
        if len(request_id) > MAX_REQUEST_ID_LENGTH:
            raise InvalidInput(
                f"request_id has {len(request_id)} characters; the limit is {MAX_REQUEST_ID_LENGTH}"
            )
        self.id, self.fingerprint, self._location = request_id, fingerprint, location
        self.digest = hashlib.blake2b(request_id.encode(errors="surrogatepass"), digest_size=16).hexdigest()
        self._marker_name = f"{REQUEST_DIRECTORY}/{self.digest}"
        self._next_version = 0
        self._outcome: RequestOutcome | None = None

    def register(self, base: Snapshot) -> None:
        """Write the marker, or continue from the one that an earlier attempt wrote."""
        self._next_version = base.version + 1
        if self._location.write_if_absent(self._marker_name, self._encode_marker()):
            return
        with suppress(MissingFile):
            marker = orjson.loads(bytes(read_checksummed(self._location, self._marker_name)))
            if time.time() - marker["time"] < REQUEST_RETENTION_SECONDS:
                self._next_version = marker["first_version"]
                self._outcome = marker["outcome"] and RequestOutcome(*marker["outcome"])
        if self._outcome is None:
            self._location.write(self._marker_name, self._encode_marker())

    def find_outcome(self, log: Log, base: Snapshot) -> RequestOutcome | None:
        """Return the outcome, if the request was applied in `base` or before."""
        while self._outcome is None and self._next_version <= base.version:
            with suppress(Damaged):  # `base` is intact, so a restore has discarded that version
                if recorded := log.read_entry(self._next_version).record.get("requests", {}).get(self.digest):
                    self._outcome = RequestOutcome(*recorded)
            self._next_version += 1
        if self._outcome and self._outcome.fingerprint not in (None, self.fingerprint):
            raise InvalidInput(f"request_id {self.id!r} was already used for a different request")
        return self._outcome

    def record_outcome(self, outcome: RequestOutcome) -> None:
        """Store the outcome of a request that no commit records, because it changed nothing."""
        self._outcome = outcome
        self._location.write(self._marker_name, self._encode_marker())

    def _encode_marker(self) -> bytes:
        outcome = self._outcome and list(self._outcome)
        body = orjson.dumps({"time": time.time(), "first_version": self._next_version, "outcome": outcome})
        return add_checksum(body)
