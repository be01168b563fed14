"""A stream of tokens for recursive-descent parsers."""

import re
from itertools import islice

from indexer.errors import LimitExceeded
from indexer.graph.limits import MAX_NESTING

END = ""
"""The token after the last one."""


class TokenStream:
    """The non-empty values of the only group of `pattern`; other matches are comments or whitespace."""

    def __init__(self, text: str, pattern: re.Pattern[str]) -> None:
        self._text, self._pattern = text, pattern
        self._tokens = [*filter(None, pattern.findall(text)), END]
        self._index = 0
        self.current = self._tokens[0]

    def pop_token(self) -> str:
        """Return the current token and advance."""
        token = self.current
        if token:
            self._index += 1
            self.current = self._tokens[self._index]
        return token

    def skip_token(self, token: str) -> bool:
        """Advance if the current token is `token`, and return whether it was."""
        return self.current == token and bool(self.pop_token())

    def expect_token(self, token: str) -> None:
        if not self.skip_token(token):
            raise self.build_error(repr(token))

    def build_error(self, expected: str) -> ValueError:
        """Return a syntax error at the current token."""
        offsets = (match.start(1) for match in self._pattern.finditer(self._text) if match[1])
        offset = next(islice(offsets, self._index, None), len(self._text.rstrip()))
        found = f"{self.current!r:.40}" if self.current else "the end of the file"
        return ValueError(f"line {self._text.count('\n', 0, offset) + 1}: expected {expected}, found {found}")


def check_depth(depth: int) -> None:
    if depth > MAX_NESTING:
        raise LimitExceeded(f"elements are nested more than {MAX_NESTING} deep")
