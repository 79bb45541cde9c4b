"""How likely a masked language model finds the words of a text, or its marked words."""

from dataclasses import replace

import numpy as np
import torch

from tunery_trainables.encoders.backbone import Backbone
from tunery_trainables.encoders.inference import Rows, by_length
from tunery_trainables.encoders.loading import load_encoder
from tunery_trainables.encoders.precision import reduced_precision
from tunery_trainables.encoders.tokens import Tokens
from tunery_trainables.encoders.word_head import WordHead


class MaskedWordScorer:
    def __init__(self, backbone: Backbone, device: str) -> None:
        self.device, self.encoder = device, load_encoder(backbone).to(device)
        self.head = WordHead(backbone, self.encoder.word_table())
        self.specials = [token for template in backbone.templates for token, _ in template if token is not None]

    def features(self, tokens: Tokens, passes: int | None, fast: bool) -> np.ndarray:
        """A line per sequence. All words are hidden in so many passes, or without passes the marked ones at once."""
        owners = np.repeat(np.arange(len(tokens)), tokens.lengths)
        asked = ~np.isin(tokens.ids, self.specials) if passes else tokens.marks > 0
        turns = (np.arange(len(owners)) - tokens.starts[owners]) % (passes or 1)
        found = sum(self._guess(tokens, owners, asked & (turns == turn), fast) for turn in range(passes or 1))
        counts = np.maximum(np.add.reduceat(asked, tokens.starts, dtype=np.float32), 1)[:, None]
        sums, lowest = np.add.reduceat(found, tokens.starts), np.minimum.reduceat(found, tokens.starts)
        return np.hstack([sums, sums / counts, lowest, np.log(counts)])

    def _guess(self, tokens: Tokens, owners: np.ndarray, hidden: np.ndarray, fast: bool) -> np.ndarray:
        """For each hidden token: its log-probability, that of the best guess, and how common the model thinks it."""
        masked = replace(tokens, ids=np.where(hidden, self.head.mask_id, tokens.ids), marks=hidden.astype(np.int32))
        # The fillers of one blank leave the same text, which is read once.
        firsts: dict[bytes, int] = {}
        texts = np.split(np.stack([masked.ids, masked.types, masked.marks], axis=1), tokens.starts[1:])
        first = np.array([firsts.setdefault(text.tobytes(), number) for number, text in enumerate(texts)])
        asked = np.flatnonzero(hidden)
        answered_at = asked + (tokens.starts[first] - tokens.starts)[owners[asked]]

        rows = Rows.of(masked, len(tokens), self.device).take(np.unique(first[owners[asked]]))
        found = np.zeros((len(hidden), 3), np.float32)
        for part in by_length(rows):
            batch = rows.batch(part)
            with torch.no_grad(), reduced_precision(rows.device, fast):
                guesses = self.head(self.encoder(batch)[batch.marks > 0]).cpu().numpy()
            places = rows.places(part)[batch.marks > 0].cpu().numpy()
            served = np.isin(answered_at, places)
            order = np.argsort(places)
            lines, words = order[np.searchsorted(places, answered_at[served], sorter=order)], tokens.ids[asked[served]]
            prior = self.head.bias.cpu().numpy()[words]
            found[asked[served]] = np.stack([guesses[lines, words], guesses.max(axis=1)[lines], prior], axis=1)
        return found
