"""The leak rule: which results may have used the test pairs."""

import contextlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdabench.arrays import Indices, Mask, Matrix
from mdabench.data.dataset import Dataset, Feature, LabelSet
from mdabench.data.release import Release, find_release, pmid_year
from mdabench.data.similarity_sources import SimilaritySource
from mdabench.data.training import FEATURE_PREFIX, TrainingData
from mdabench.evaluation.intervals import Resampler
from mdabench.evaluation.ranking import Ranking
from mdabench.predictor import Predictor
from mdabench.similarity import Similarity
from mdabench.specs import parse_spec
lazy from mdabench.evaluation.derivation import detect_derivation

#: The value of `trained_on` which declares that an input was built from no associations.
NO_ASSOCIATIONS = "none"
#: An AUROC must be below this, with its whole interval below 0.5, to question a file's direction.
_REVERSED_AUROC = 0.4


class LeakStatus(NamedTuple):
    """A status for the leaderboard, and the reason unless it is "ok"."""

    status: str = "ok"
    reason: str = ""


def select_worst(statuses: Iterable[LeakStatus]) -> LeakStatus:
    """Return the first of the most severe of `statuses`."""
    return max(
        [LeakStatus(), *statuses], key=lambda s: ("ok", "unverified", "leaky").index(s.status)
    )


@dataclass(frozen=True, eq=False)
class LeakRule:
    dataset: Dataset
    similarity: Similarity | SimilaritySource
    cross_validates: bool
    releases: Collection[Release]
    #: The training data, and the pairs that one split removes from it.
    data: TrainingData
    test_indices: Indices
    _statuses: dict[str, LeakStatus] = field(default_factory=dict)

    @property
    def inputs(self) -> list[str]:
        """The inputs that a user can choose, as `TrainingData.inputs_read` names them."""
        features = (FEATURE_PREFIX + name for name in self.dataset.features)
        return ["mirna_similarity", "disease_similarity", *features]

    def validate_releases(self, predictors: Iterable[Predictor]) -> None:
        """Raise `MdabenchError` if a predictor or an input declares an unknown release."""
        inputs = [*self.get_sources(name) for name in self.inputs]
        for item in (*predictors, *inputs):
            self._check_release(item.trained_on, "it")

    def check_fit(self, predictor: Predictor | None, inputs_read: Iterable[str]) -> LeakStatus:
        """Return the status of a fit that read `inputs_read`; of the inputs alone for None."""
        inputs, statuses = set(inputs_read), []
        if predictor:
            statuses.append(self._check_release(predictor.trained_on, "it"))
            if not self.cross_validates and self.is_developed_on_labels(predictor):
                statuses.append(LeakStatus("unverified", "it was developed on these test labels"))
            if "unobserved" in inputs and any("lncrna" in name for name in predictor.requires):
                inputs.add("lncrna_disease")
        for name in inputs - self._statuses.keys():
            self._statuses[name] = self._check_input(name)
        return select_worst([*statuses, *(self._statuses[name] for name in sorted(inputs))])

    def check_stored_scores(self, scores: Matrix, labels: LabelSet) -> LeakStatus:
        """Return "unverified" for scores that are too good to be true, or seem reversed."""
        ranking = Ranking.from_scores(scores, labels)
        resampler = Resampler.from_labels(self.dataset.diseases, labels)
        totals = np.outer(labels.positives.sum(axis=1), labels.positives.sum(axis=0)).astype(float)
        own, oracle = map(resampler.estimate_auprc, (ranking, Ranking.from_scores(totals, labels)))
        if (own - oracle).interval[0] > 0:
            return LeakStatus(
                "unverified",
                f"implausible: its auprc of {own.value:.3f} is clearly above the "
                f"{oracle.value:.3f} of an oracle that knows the totals of each miRNA and disease",
            )
        scored = ranking.select_candidates(ranking.scores > -np.inf)
        if scored.positives and scored.auroc() < _REVERSED_AUROC:
            auroc = resampler.estimate_metric(scored, Ranking.auroc)
            if auroc.interval[1] < 0.5:
                return LeakStatus(
                    "unverified",
                    f"it ranks the test pairs far below chance (AUROC {auroc.value:.3f}). If "
                    "lower scores are better, add [lower_is_better=true]",
                )
        return LeakStatus()

    def is_developed_on_labels(self, predictor: Predictor) -> bool:
        """Return whether `predictor` was developed on data that overlaps the test labels."""
        name, settings = (
            parse_spec(self.dataset.name)
            if self.dataset.name.endswith("]")
            else (self.dataset.name, {})
        )
        cutoff = _to_year(settings.get("cutoff", "inf"))
        return any(
            developed == name
            and (self.cross_validates or "until" not in limit or cutoff < _to_year(limit["until"]))
            for developed, limit in map(parse_spec, predictor.developed_on)
        )

    def get_sources(self, name: str) -> Sequence[Similarity | SimilaritySource | Feature]:
        """Return the objects behind the input `name`."""
        if name == "mirna_similarity":
            return [self.similarity]
        if name == "disease_similarity":
            return self.dataset.annotations.disease_similarities
        feature = self.dataset.features.get(name.removeprefix(FEATURE_PREFIX))
        return [feature] if feature else []

    def _check_input(self, name: str) -> LeakStatus:
        if name == "lncrna_disease":
            return LeakStatus("unverified", "it reads lncRNA-disease links that have no date")
        statuses = []
        for source in self.get_sources(name):
            kind = {
                "mirna_similarity": "miRNA similarity",
                "disease_similarity": "disease similarity",
            }
            subject = f"its {kind.get(name, 'feature')}, {source.name},"
            if getattr(source, "sees_test_pairs", False):
                return LeakStatus("leaky", f"{subject} was built from the test pairs")
            statuses.append(self._check_release(source.trained_on, subject))
            if statuses[-1].status == "ok" and (evidence := self._detect_test_pairs(name, source)):
                statuses.append(LeakStatus("leaky", f"{subject} {evidence}"))
            if getattr(source, "source", None) and source.trained_on is None:
                remedy = "Declare [trained_on=RELEASE], or [trained_on=none]"
                statuses.append(
                    LeakStatus("unverified", f"{subject} may hold the test pairs. {remedy}")
                )
        return select_worst(statuses)

    def _detect_test_pairs(self, name: str, source: Similarity | SimilaritySource | Feature) -> str:
        """Return the evidence that a third party's matrix was computed from the test pairs."""
        if isinstance(source, SimilaritySource):
            if type(source).__module__.partition(".")[0] in ("mdabench", "mdabench_datasets"):
                return ""
            with contextlib.suppress(Exception):  # The fits that read it report the error.
                source = source(self.data.without(self.test_indices))
        elif not source.source and source.name != "own":
            return ""
        if isinstance(source, SimilaritySource):
            return ""
        is_disease = getattr(source, "side", name.partition("_")[0]) == "disease"
        everything, training = (pairs.T if is_disease else pairs for pairs in self._pair_masks)
        values = np.where(getattr(source, "mask", 1) > 0, source.values, np.nan)
        if values.shape == everything.shape and _holds_test_pairs(values, everything, training):
            return "is a copy of the associations that includes the test pairs"
        if values.shape != (len(everything),) * 2:
            return ""
        data = self.data.start_task(0)
        semantic = [data.disease_similarity_model1, data.disease_similarity_model2]
        if is_disease:
            partners, others = [], semantic * (name != "disease_similarity")
        else:
            partners, others = [*semantic, data.disease_similarity], [data.sequence_similarity]
        derivation = detect_derivation(values, everything, partners, others, training)
        return (
            f"was computed from data that includes the test pairs: {derivation}"
            if derivation
            else ""
        )

    @cached_property
    def _pair_masks(self) -> tuple[Mask, Mask]:
        """The training and test pairs together, and the training pairs of one split."""
        training = self.dataset.associations.copy()
        training.flat[self.test_indices] = False
        later = [] if self.cross_validates else [s.positives for s in self.dataset.labels.values()]
        return np.any([self.dataset.associations, *later[:1]], axis=0), training

    def _check_release(self, declared: Release | str | None, subject: str) -> LeakStatus:
        if not uses_associations(declared):
            return LeakStatus()
        assert declared is not None
        release, training = find_release(declared, self.releases), self.dataset.release
        if self.cross_validates:
            cause = "which may hold the hidden pairs"
        elif training is not None and release.name == training.name:
            return LeakStatus()
        elif training is None or training.year is None or release.year is None:
            cause = "not known to be as early as the training pairs"
        elif release.year > training.year:
            cause = f"later than the training pairs ({training.name})"
        else:
            return LeakStatus()
        return LeakStatus("leaky", f"{subject} was built from {release.name}, {cause}")


def uses_associations(declared: Release | str | None) -> bool:
    """Return whether `declared`, a value of `trained_on`, names a release."""
    return declared is not None and str(declared).strip().casefold() != NO_ASSOCIATIONS


def _holds_test_pairs(values: Matrix, everything: Mask, training: Mask) -> bool:
    """Return whether a matrix of the associations' shape separates test pairs from unknown ones."""
    ranking = Ranking(np.nan_to_num(values[~training]), everything[~training])
    return bool(ranking.positives) and ranking.average_precision() > 0.9


def _to_year(cutoff: str) -> float:
    """Return the date of a cutoff, which is a year or a PMID."""
    number = float(cutoff)
    return number + 1 if number < 3000 else float(pmid_year(number))
