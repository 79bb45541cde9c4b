"""The stored results of `race.py`, as the table of docs/benchmarks.md: python benchmarks/comparison/table.py"""

from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).resolve().parents[1] / "results" / "comparison.jsonl"
LADDER = [20, 30, 45, 60, 90, 120]
PEERS = {"stock": "the stock sweep", "trainer": "one Trainer run", "autogluon": "AutoGluon"}
OURS = {"tunery": "same backbone", "tunery-defaults": "default backbones"}


def spread(runs: pd.DataFrame) -> str:
    """In points. One run has no spread."""
    return f"{100 * runs.test.mean():.1f}" + (f" ± {100 * runs.test.std():.1f}" if len(runs) > 1 else "")


def time_ratio(ladder: pd.DataFrame, peer: pd.DataFrame) -> str:
    """The peer's time over the smallest budget whose mean score over three seeds matches the peer's."""
    rungs = ladder.groupby("limit").test.agg(["mean", "count"])
    matching = rungs.index[(rungs["count"] >= 3) & (rungs["mean"] >= peer.test.mean())]
    if peer.empty or matching.empty:
        return f"not in {rungs.index.max():.0f} s"
    return f"{peer.seconds.mean() / matching[0]:.1f}x ({matching[0]:.0f} s)"


def column(runs: pd.DataFrame) -> dict[str, str]:
    def of(contender: str) -> pd.DataFrame:
        return runs[runs.contender == contender]

    ladder = of("tunery")[lambda it: it.limit.isin(LADDER)]
    cells = {f"time to the score of {name}": time_ratio(ladder, of(peer)) for peer, name in PEERS.items()}
    for contender, name in OURS.items():
        full = of(contender)[lambda it: it.limit > LADDER[-1]]
        gain = 100 * (full.test.mean() - of("stock").test.mean())
        cells[f"gain at the stock sweep's time, {name}"] = "" if full.empty else f"{gain:+.1f} ({spread(full)})"
    for peer, name in PEERS.items():
        cells[name] = f"{spread(of(peer))} in {of(peer).seconds.mean():.0f} s"
    return cells | {f"tunery, {limit:.0f} s": spread(rung) for limit, rung in ladder.groupby("limit")}


if __name__ == "__main__":
    for machine, results in pd.read_json(RESULTS, lines=True).groupby("machine"):
        table = pd.DataFrame({task: column(runs) for task, runs in results.groupby("task")}).fillna("")
        lines = [[machine, *table.columns], ["---"] * (1 + len(table.columns)), *table.itertuples()]
        print(*(f"| {' | '.join(line)} |" for line in lines if any(line[1:])), sep="\n", end="\n\n")
