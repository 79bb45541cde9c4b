"""The sweep's own fixed trials."""

from collections.abc import Iterator

from tunery.search.space import Candidate
from tunery.search.state import SearchState


class Recipes:
    def propose(self, state: SearchState) -> Iterator[Candidate]:
        return (recipe for recipe in state.space.recipes if recipe.origin not in state.tried)
