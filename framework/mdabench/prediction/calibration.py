"""The chance that a candidate is reported, estimated from its rank in the back-test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mdabench.arrays import Indices, Mask, Matrix
from mdabench.data.dataset import LabelSet

#: The fewest hits, in each half of the diseases, from which chances are estimated.
MIN_HITS = 100
#: A decile agrees if its hits are within this share, or 3 standard deviations, of those expected.
TOLERANCE = 0.3
#: Candidates are first counted in this many levels of rank, spaced geometrically.
_LEVEL_COUNT = 300
#: The cumulative shares of the hits at which the bins of the curve end.
_BIN_ENDS = (0.02, *np.arange(1, 20) / 20, 0.98, 0.995)


@dataclass(frozen=True, eq=False)
class Calibration:
    """A decreasing curve from a candidate's rank among all pairs to its chance.

    Ranks carry over from the back-test to a later fit, whatever the scale of the scores.
    """

    log_ranks: Matrix
    log_chances: Matrix
    #: For each tenth of the expected hits: decile, pairs, stated and observed. The chances are
    #: fitted on one half of the diseases, and observed on the other.
    deciles: pd.DataFrame

    @classmethod
    def fit(cls, scores: Matrix, labels: LabelSet) -> Self | None:
        """Fit the curve to a back-test, or return None if it has too few hits."""
        mask = labels.candidates & ~np.isnan(scores)
        # Alternating by the number of candidates, so that both halves have much-studied diseases.
        halves = np.argsort(np.argsort(mask.sum(axis=0), kind="stable")) % 2
        if np.bincount(halves, (labels.positives & mask).sum(axis=0), 2).min() < MIN_HITS:
            return None
        values = -scores[mask]
        positions = np.geomspace(1, len(values), _LEVEL_COUNT).round().astype(int) - 1
        thresholds = np.unique(np.sort(values)[positions])
        cells = 2 * np.searchsorted(thresholds, values) + np.broadcast_to(halves, mask.shape)[mask]
        pairs, hits = (
            np.bincount(selected, minlength=2 * len(thresholds)).reshape(-1, 2)
            for selected in (cells, cells[labels.positives[mask]])
        )
        totals = pairs.sum(axis=1)
        ranks = totals.cumsum() - totals / 2
        # Checked in one direction only: pooling both would let opposite errors cancel.
        chances = np.exp(np.interp(np.log(ranks), *_fit_curve(ranks, pairs[:, 0], hits[:, 0])))
        levels = pd.DataFrame(
            {"pairs": pairs[:, 1], "stated": pairs[:, 1] * chances, "observed": hits[:, 1]}
        )[pairs[:, 1] > 0]
        shares = (levels["stated"].cumsum() - levels["stated"] / 2) / levels["stated"].sum()
        deciles = levels.groupby((10 * shares).astype(int).rename("decile") + 1).sum()
        deciles[["stated", "observed"]] = deciles[["stated", "observed"]].div(
            deciles["pairs"], axis=0
        )
        return cls(*_fit_curve(ranks, totals, hits.sum(axis=1)), deciles.reset_index())

    @property
    def is_valid(self) -> bool:
        """Whether the stated chances agree with the observed rates in every decile."""
        expected, observed = (
            self.deciles[c] * self.deciles["pairs"] for c in ("stated", "observed")
        )
        limits = np.maximum(TOLERANCE * expected, 3 * np.sqrt(expected))
        return bool((abs(observed - expected) <= limits).all())

    def estimate_chances(self, scores: Matrix, candidates: Mask, values: Matrix) -> Matrix:
        """Return the chance for each of `values`, by its rank among the scores of `candidates`."""
        ascending = np.sort(scores[candidates & ~np.isnan(scores)])
        below = np.searchsorted(ascending, values) + np.searchsorted(ascending, values, "right")
        ranks = np.maximum(len(ascending) - below / 2, 0.5)
        return np.exp(np.interp(np.log(ranks), self.log_ranks, self.log_chances))


def _fit_curve(ranks: Matrix, pairs: Indices, hits: Indices) -> tuple[Matrix, Matrix]:
    """Merge levels into bins by their hits; return each bin's log mean rank and log hit rate."""
    bins = np.searchsorted(_BIN_ENDS, (hits.cumsum() - hits) / max(hits.sum(), 1), "right")
    sizes, rank_sums, hit_sums = (np.bincount(bins, w) for w in (pairs, pairs * ranks, hits))
    used = sizes > 0
    # Sorting is the monotone rearrangement: a better rank never gets a lower chance.
    rates = np.sort((hit_sums[used] + 0.5) / (sizes[used] + 1))[::-1]
    return np.log(rank_sums[used] / sizes[used]), np.log(rates)
