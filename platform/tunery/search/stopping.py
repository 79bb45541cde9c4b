"""When a running trial is hopeless."""

from tunery.store.ledger import Point, Trial

FINISHED_PEERS = 3  # fewer say too little about what a trial can still gain
CONTENDERS = 3  # a trial need not win to earn a place in the ensemble
GRACE = 0.2  # of a trial's own schedule


def should_prune(trial: Trial, point: Point, history: list[Trial]) -> bool:
    """Whether even the largest late gain seen so far would leave this trial out of the best few.

    Early scores favour short schedules and high rates, so they are never compared with each other.
    Progress is a share of each trial's own schedule, and only the final scores that it could reach count.
    """
    finished = [other for other in history if other.usable]
    gains = [
        peer.curve[-1].adjusted_score - earlier[-1].adjusted_score
        for peer in finished
        if peer.family == trial.family and (earlier := _until(peer.curve, point.fraction))
    ]
    if not GRACE <= point.fraction < 1 or len(gains) < FINISHED_PEERS:
        return False
    bar = sorted((other.curve[-1].adjusted_score for other in finished), reverse=True)[CONTENDERS - 1]
    return point.adjusted_score + max(gains) < bar


def _until(curve: list[Point], fraction: float) -> list[Point]:
    return [point for point in curve[:-1] if point.fraction <= fraction + 0.01]
