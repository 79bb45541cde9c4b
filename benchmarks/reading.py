"""Time reading and splitting a CSV file, at several sizes: python benchmarks/reading.py [ROWS]..."""

import csv
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tunery.data.prepare import prepare
from tunery.data.settings import DataSettings
from tunery.data.splits import SPLITS

WORDS_PER_ROW = 20


def write_tickets(path: Path, rows: int) -> None:
    """Words by Zipf's law and ten uneven classes. One row in ten is the row before with a word changed."""
    random = np.random.default_rng(0)
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), size=(50_000, 6))
    vocabulary = np.array(["".join(word) for word in letters], dtype=object)
    frequency = 1 / np.arange(1, len(vocabulary) + 1)
    words = random.choice(len(vocabulary), size=(rows, WORDS_PER_ROW), p=frequency / frequency.sum())
    words[1::10, 1:] = words[:-1:10, 1:]
    labels = np.minimum(random.geometric(0.35, rows), 10)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "label"])
        for row in range(rows):
            writer.writerow([row, f"Ticket {row}, {' '.join(vocabulary[words[row]])}.", f"class {labels[row]}"])


def main(sizes: list[int]) -> None:
    print(f"{'rows':>10} {'MB':>6} {'read and split':>15} {'per row':>10} {'to examples':>12}")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "tickets.csv"
            write_tickets(path, rows)
            started = time.perf_counter()
            data = prepare(DataSettings(data=str(path), validation_share=0.15, test_share=0.15))
            split = time.perf_counter() - started
            assert sum(len(data.examples(name)) for name in SPLITS) == rows
            examples = time.perf_counter() - started - split
            size = path.stat().st_size / 1e6
            print(f"{rows:>10,} {size:>6.0f} {split:>13.1f} s {split / rows * 1e6:>7.1f} us {examples:>10.1f} s")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000, 1_000_000])
