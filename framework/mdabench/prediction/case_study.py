"""Case studies: how many of a disease's top candidates other databases confirm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mdabench.evaluation.ranking import Ranking
from mdabench.exceptions import build_unknown_name_error
from mdabench.prediction.backtest import Backtest, get_scores
from mdabench.prediction.candidates import build_prediction
from mdabench.prediction.query import Query
from mdabench.runs.experiment import FitResult
from mdabench.tables import Table, blank_repeats

LIST_LENGTHS = (10, 20, 50)


@dataclass(frozen=True, eq=False, repr=False)
class CaseStudy(Table):
    """The confirmed candidates among each predictor's top 10, 20 and 50.

    Attributes:
        lists: Each predictor's candidates, best first, with the databases that confirm them.
    """

    lists: dict[str, pd.DataFrame] = field(default_factory=dict)

    def get_view(self) -> pd.DataFrame:
        """Return the displayed records."""
        view = self.table.drop(columns="disease")
        counts = view.columns[2:]
        view[counts] = view[counts].map(lambda count: f"{count:.1f}".removesuffix(".0"))
        return view.assign(predictor=blank_repeats(view["predictor"]))


def select_databases(available: Sequence[str], requested: Sequence[str]) -> list[str]:
    """Return the `requested` databases as `available` spells them, or all if none is requested."""
    spellings = {name.casefold(): name for name in available}
    for name in requested:
        if name.casefold() not in spellings:
            raise build_unknown_name_error("database", name, available)
    return [spellings[name.casefold()] for name in requested or available]


def build_case_study(
    query: Query, fits: Mapping[str, FitResult], databases: Sequence[str]
) -> CaseStudy:
    """Count the confirmations of each fit's candidates, by any of `databases` and by each."""
    dataset = query.dataset
    listed = {name: dataset.confirmations[name] for name in databases}
    groups = {"confirmed": np.any(list(listed.values()), axis=0)} | listed
    records, lists = [], {}
    for label, fit in fits.items():
        scores = get_scores(fit)
        lists[label] = build_prediction(query, fit.fit.predictor, scores, None, Backtest()).table
        mask = query.candidates & ~np.isnan(scores)
        rankings = {name: Ranking(scores[mask], pairs[mask]) for name, pairs in groups.items()}
        for top in dict.fromkeys(min(length, int(mask.sum())) for length in LIST_LENGTHS):
            counts = {name: round(top * r.precision_at(top), 9) for name, r in rankings.items()}
            records.append({"predictor": label, "disease": query.subject, "top": top} | counts)
    confirmed = groups["confirmed"][query.candidates]
    notes = [
        f"confirmed: in {' or '.join(databases)}. That holds for {confirmed.sum():,} of all "
        f"{len(confirmed):,} candidates. Where ties cross a cut, a count is the expected one.",
        *query.notes,
        *(f"{label} is {fit.status}: {fit.reason}." for label, fit in fits.items() if fit.reason),
    ]
    title = f"Case study of {query.subject} on {dataset.name}"
    return CaseStudy(pd.DataFrame(records), title, notes, dataset.simulated, lists)
