"""Every combination of the sweep's lists."""

from collections.abc import Iterator

from tunery.search.policies.starts import untried_in_order
from tunery.search.space import Candidate
from tunery.search.state import SearchState


class Grid:
    def propose(self, state: SearchState) -> Iterator[Candidate]:
        return untried_in_order([_like_the_first(point, state) for point in state.space.starts], state)


def _like_the_first(point: Candidate, state: SearchState) -> Candidate:
    """A grid's points differ only in its lists, even if the release that resumes it has other starts."""
    arm, earlier = point.arm, state.trials_of(point.arm)
    if not earlier:
        return point
    return arm.grid_point(earlier[0].config | {name: point.config[name] for name in arm.domains})
