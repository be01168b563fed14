"""Molecule names as graph ids."""


class NameRegistry:
    """Detects repeated names. It keeps hashes, so memory does not depend on the names' lengths."""

    def __init__(self, remedy: str) -> None:
        self._hashes: set[int] = set()
        self._remedy = remedy

    def register_name(self, name: str | None) -> str | None:
        """Return the reason to reject the molecule if an earlier one had the same `name`."""
        if not name:
            return None
        if hash(name) in self._hashes:
            return f"the name {name!r:.80} is repeated, so names cannot be ids; {self._remedy}"
        self._hashes.add(hash(name))
        return None


FILE_REMEDY = "pass --id-column with another field, or --id-column '' to number the molecules"
