"""The one interface that every policy meets."""

from collections.abc import Iterator
from typing import Protocol

from tunery.search.space import Candidate
from tunery.search.state import SearchState


class Policy(Protocol):
    """A source of candidates. It reads the state that it is given, and no clock or disk."""

    def propose(self, state: SearchState) -> Iterator[Candidate]:
        """Candidates, the most wanted first. The first that fits the time is run, and the rest are never read."""
