"""foresight: a logistic model of a pair's first report.

The prior weights multiply the recent study rates of the miRNA and of the disease by the support
from similar pairs. The weights are then fitted on earlier cutoffs inside the training evidence.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import Literal

import numpy as np
lazy import pandas as pd

import mdabench
from mdabench import Matrix
from mdabench_foresight import features, training
from mdabench_foresight.encoder import ENCODER_DATE
from mdabench_foresight.inputs import Reports, Similarities
from mdabench_foresight.matrix_features import (
    generate_completion_features,
    generate_undated_features,
)
lazy from mdabench_foresight.text import TextInputs

Component = Literal[
    "nothing", "evidence", "dates", "papers", "learning", "support", "diseases", "mirnas"
]
type Model = tuple[
    list[Callable[[Reports], Iterator[features.Feature]]], Iterator[training.TrainingSample]
]
#: The exponent of the report probability in a causal score, which demotes implausible pairs.
CAUSAL_REPORT_EXPONENT = 0.1


@dataclass(frozen=True)
class Foresight(mdabench.Predictor):
    """A forecast of the pairs that the literature reports next.

    Attributes:
        target: The event to rank by: a report, causal evidence given a report, or both.
        without: The component to omit, for the ablation.
    """

    name = "foresight"
    category = "machine learning"
    recommended = True
    developed_on = ("hmdd1", "hmdd2", "hmdd32[until=27000000]", "timely[until=2020]")
    files = ()
    cost = 1.0

    target: Literal["reported", "causal", "both"] = "reported"
    without: Component = "nothing"

    def predict(self, data: mdabench.TrainingData) -> Matrix:
        if self.target != "reported":
            data.require("causal")
            if not data.evidence["causal"].any():
                raise mdabench.InputUnavailable("needs causal evidence, which the dataset lacks")
        if not data.associations.any():
            return np.zeros(data.associations.shape)
        # Sorted by name, so that the dataset's order cannot change a random sample or a sum.
        rows, columns = np.argsort(data.mirnas), np.argsort(data.diseases)
        data = data.reorder(rows, columns)
        reports, similarities = self._read_reports(data), self._read_similarities(data)
        is_fitted = self.without != "learning"
        generators, samples = self._choose_model(data, reports, similarities)
        scores = training.predict_probabilities(
            reports,
            lambda visible: chain.from_iterable(generate(visible) for generate in generators),
            samples if is_fitted else (),
            standardize=data.task != "forecast",
        )
        if self.target != "reported":
            scores **= CAUSAL_REPORT_EXPONENT if self.target == "causal" else 1
            scores *= training.predict_probabilities(
                reports,
                partial(features.generate_causal_features, similarities=similarities),
                training.generate_causal_samples(reports) if is_fitted else (),
            )
        return scores[np.ix_(np.argsort(rows), np.argsort(columns))]

    def _choose_model(
        self, data: mdabench.TrainingData, reports: Reports, similarities: Similarities
    ) -> Model:
        """Return the feature generators and training samples for the task and the evidence."""
        if data.task != "forecast":
            functions = [generate_completion_features]
            samples = training.generate_hidden_samples(reports, data.task)
        elif reports.ages.any() or reports.has_papers:
            functions = [features.generate_rate_features]
            if self.without != "support":
                functions.append(features.generate_support_features)
            samples = training.generate_report_samples(reports)
        else:
            functions, samples = [generate_undated_features], iter(())
        return [partial(function, similarities=similarities) for function in functions], samples

    def _read_reports(self, data: mdabench.TrainingData) -> Reports:
        evidence = _complete_evidence(data)
        if self.without == "evidence":
            evidence = evidence[["mirna", "disease"]].drop_duplicates()
        reports = Reports.from_evidence(evidence, data.mirnas, data.diseases)
        if self.without == "dates":
            return replace(reports, ages=np.zeros_like(reports.ages))
        if self.without == "papers":
            return replace(reports, paper_indices=np.arange(len(reports.rows)))
        return reports

    def _read_similarities(self, data: mdabench.TrainingData) -> Similarities:
        similarities = Similarities.from_data(data)
        omitted = {
            "diseases": ("disease_mesh", "disease_name"),
            "mirnas": ("mirna_family", "mirna_cluster"),
        }
        return replace(
            similarities,
            **{name: 0 * getattr(similarities, name) for name in omitted.get(self.without, ())},
        )


@dataclass(frozen=True)
class ForesightText(Foresight):
    """`foresight` with embeddings of the disease definitions and of the evidence sentences."""

    name = "foresight-text"
    recommended = False
    opt_in = True
    trained_on = ENCODER_DATE
    cost = 30.0

    def validate_environment(self) -> None:
        """Raise an MdabenchError with the install command if the extra `text` is missing."""
        if not (find_spec("torch") and find_spec("transformers")):
            raise mdabench.MdabenchError(
                f"Predictor '{self.name}' requires PyTorch and transformers. In a clone of the "
                'mdabench repository, run: pip install ".[text]"'
            )

    def _choose_model(
        self, data: mdabench.TrainingData, reports: Reports, similarities: Similarities
    ) -> Model:
        generators, samples = super()._choose_model(data, reports, similarities)
        return [*generators, TextInputs.from_data(data).generate_features], samples


def _complete_evidence(data: mdabench.TrainingData) -> pd.DataFrame:
    """Return the evidence, plus an undated row for each training pair that it omits."""
    evidence = data.evidence
    has_evidence = mdabench.mark_pairs(evidence, data.mirnas, data.diseases)
    rows, columns = np.nonzero(data.associations * ~has_evidence)
    pairs = {"mirna": np.array(data.mirnas)[rows], "disease": np.array(data.diseases)[columns]}
    return pd.concat([evidence, pd.DataFrame(pairs)], ignore_index=True)
