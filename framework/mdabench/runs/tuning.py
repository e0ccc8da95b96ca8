"""Nested selection of parameters, inside the training data of each split."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mdabench.data.assembly import hold_out_latest
from mdabench.data.dataset import Dataset, LabelSet
from mdabench.evaluation.protocols import Holdout, Protocol, Split
from mdabench.execution import ExecutionConfig
from mdabench.predictor import Predictor
from mdabench.progress import logger
from mdabench.runs.experiment import Experiment
from mdabench.runs.runner import run_experiment


class _NestedValidation(Protocol):
    """One validation split inside the training pairs of each split of an experiment.

    The outer test pairs are removed from training and count as unknown pairs, as they would for
    someone who had only the training data.
    """

    name = "validation"

    def __init__(self, outer: Experiment) -> None:
        self._outer, self.task = outer, outer.protocol.task
        self._inner = outer.protocol.get_validation_protocol()
        self._parts: dict[str, tuple[Split, Split]] = {}

    def generate_splits(self, dataset: Dataset, seed: int) -> list[Split]:
        splits = []
        for outer in self._outer.splits:
            inner = self._inner.generate_splits(_remove_test_pairs(dataset, outer), seed + 1)[0]
            self._parts[outer.name] = outer, inner
            splits.append(Split(outer.name, np.union1d(outer.test_indices, inner.test_indices)))
        return splits

    def get_label_sets(self, dataset: Dataset, split: Split) -> Mapping[str, LabelSet]:
        outer, inner = self._parts[split.name]
        label_sets = self._inner.get_label_sets(_remove_test_pairs(dataset, outer), inner)
        name = self._outer.labels if self._outer.labels in label_sets else next(iter(label_sets))
        return {"validation": label_sets[str(name)]}


def _remove_test_pairs(dataset: Dataset, split: Split) -> Dataset:
    associations = split.get_training_mask(dataset.associations)
    return replace(dataset, associations=associations, labels={}, evidence=None)


def tune_predictors(
    experiment: Experiment, grids: Mapping[str, Sequence[Predictor]], config: ExecutionConfig
) -> Experiment:
    """Return `experiment` with the best predictor of each grid for each split.

    A forecast is validated on the latest training pairs if they have dates. Any other split is
    validated on the first split that its protocol makes of its own training pairs.
    """
    candidates = {
        f"{label} #{number}": predictor
        for label, grid in grids.items()
        for number, predictor in enumerate(grid, start=1)
    }
    metric = experiment.metric or experiment.protocol.metric
    inner = replace(experiment, predictors=candidates, seeds=1, labels=None, metric=metric)
    if not experiment.protocol.cross_validates and (earlier := hold_out_latest(experiment.dataset)):
        inner = replace(inner, dataset=earlier, protocol=Holdout())
    else:
        inner = replace(inner, protocol=_NestedValidation(experiment))
    run = run_experiment(inner, config)
    values = run.splits.reindex(columns=["split", "predictor", metric]).dropna()
    choices, skipped = {}, dict(experiment.skipped)
    for label in grids:
        names = [name for name in candidates if name.rpartition(" #")[0] == label]
        for record in (run.rows[name] for name in names if not run.rows[name].has_scores):
            logger.warning(
                "Tuning %s: %s is %s: %s", label, record.spec, record.status, record.reason
            )
        own = values[values["predictor"].isin(names)]
        best = own.loc[own.groupby("split")[metric].idxmax()].set_index("split")["predictor"]
        if len(best) < len(experiment.splits):
            skipped[label] = f"no setting of its grid has a {metric} on the validation pairs"
        else:
            choices[label] = {
                split.name: candidates[best.get(split.name, best.iloc[0])]
                for split in experiment.splits
            }
    return replace(experiment, choices=choices, skipped=skipped)
