"""The split through time of Timely-MDA, which joins HMDD v3.2, HMDD v4.0 and RNADisease v4.0."""

from dataclasses import dataclass, replace

lazy import pandas as pd

import mdabench
from mdabench import Dataset, DatasetSource, LabelSet
from mdabench_datasets import sources
from mdabench_datasets.loaders.tables import (
    TIMELY,
    add_newest_evidence,
    build_annotated,
    read_timely,
)
from mdabench_datasets.references import REFERENCE_FILES

DEFAULT_CUTOFF = 2020
CITATION = "Timely-MDA, github.com/EchoChou990919/Timely-MDA (HMDD v3.2 and v4.0, RNADisease v4.0)"
_NEXT_PERIOD = {2018: 2020, 2020: 2024}


@dataclass(frozen=True)
class Timely(DatasetSource):
    """Timely-MDA, whose pairs are dated only by period: to 2018, 2019-2020 and 2021-2024.

    Attributes:
        cutoff: The last year to train on, 2018 or 2020. By default, `holdout` uses 2020, and
            cross-validation and `predict` use all pairs.
        until: The last year to test on, 2020 or 2024; by default, the end of the next period.
    """

    name = "timely"
    description = "Timely-MDA, trained on pairs up to 2020 and tested on those of 2021-2024"

    cutoff: int | None = None
    until: int | None = None

    def __post_init__(self) -> None:
        mdabench.require(self.cutoff in (None, 2018, 2020), self, "cutoff = 2018 or 2020")
        mdabench.require(self.until in (None, 2020, 2024), self, "until = 2020 or 2024")

    def load(self) -> Dataset:
        """Return the split in time, with the label sets `all` and `published`."""
        cutoff = self.cutoff or DEFAULT_CUTOFF
        table = read_timely()
        earlier, later = mdabench.split_in_time(table, cutoff, self.until or _NEXT_PERIOD[cutoff])
        dataset = _build(earlier, later)
        labels = dataset.labels["all"]
        negatives = mdabench.mark_pairs(
            later[~later["is_positive"]], dataset.mirnas, dataset.diseases
        )
        published = LabelSet.beyond(
            dataset.associations,
            labels.positives,
            labels.positives | negatives,
            "held-out pairs against Timely-MDA's fixed negatives",
        )
        dataset = replace(
            dataset,
            labels={
                "all": labels,
                "published": replace(published, dropped=labels.dropped, sampled=True),
            },
            confirmations={f"{TIMELY}, later pairs": labels.positives},
        )
        return dataset.with_all_pairs(_load_all_pairs) if self == Timely() else dataset

    def load_for_prediction(self) -> Dataset:
        """Return all pairs and their sources, unless `cutoff` or `until` is given."""
        if self != Timely():
            return self.load()
        return add_newest_evidence(_load_all_pairs())


def _load_all_pairs() -> Dataset:
    return _build(read_timely(), None)


def _build(earlier: pd.DataFrame, later: pd.DataFrame | None) -> Dataset:
    training = earlier[earlier["is_positive"]].drop(columns="is_positive")
    test = None if later is None else later[later["is_positive"]]
    return replace(
        build_annotated(Timely.name, training, test),
        checksums=sources.get_checksums("timely/", *REFERENCE_FILES),
        citations=(CITATION,),
    )
