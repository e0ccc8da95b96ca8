"""The predictor contract between the host and every method or score file."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mdabench.arrays import Matrix
from mdabench.data.release import Release
from mdabench.data.training import TrainingData

type Category = Literal["score function", "network", "machine learning", "baseline"]
type Fidelity = Literal["verified", "from-code", "reconstruction"]


class Predictor(ABC):
    """The base class of predictors. Subclass it as a frozen dataclass whose fields are parameters.

    Attributes:
        name: The name for `-p` and on the leaderboard. It is the only required attribute.
        citation: The method's paper.
        category: The kind of method.
        fidelity: How closely a published method follows its authors' program.
        requires: Optional inputs without which the predictor is skipped.
        trained_on: The release of associations behind inputs of its own, for the leak rule.
        developed_on: Datasets whose test labels overlap the data that it was developed on.
            "NAME[until=CUTOFF]" limits that to the splits of NAME with an earlier cutoff.
        stochastic: Whether the scores depend on the seed.
        exclusive: Whether only one fit may run at a time, as on a GPU.
        files: Files outside its code that determine its scores. None disables the cache.
        within_disease: Whether the scores are comparable only within one disease.
        opt_in: Whether it runs only when it is selected by name or group.
        groups: Group names, for `-p @GROUP`.
        max_default_pairs: The largest grid, in pairs, on which it is part of a default run.
        max_default_side: The same limit for the longer side of the grid.
        max_default_associations: The same limit for the number of known pairs.
        threshold: The score from which a pair counts as predicted, for accuracy and F1.
        reference: Whether it is on every leaderboard, as the baseline of all comparisons.
        recommended: Whether `predict` uses it by default.
        cost: Approximate seconds for one fit on 500 x 400. Slow fits start first.
        waived_checks: Conformance checks that it is known to fail, each with the reason.
    """

    name: str
    citation: str = ""
    category: Category | None = None
    fidelity: Fidelity | None = None
    requires: Sequence[str] = ()
    trained_on: str | Release | None = None
    developed_on: Sequence[str] = ()
    stochastic: bool = False
    exclusive: bool = False
    files: Sequence[str | Path] | None = None
    within_disease: bool = False
    opt_in: bool = False
    groups: Sequence[str] = ()
    max_default_pairs: int | None = None
    max_default_side: int | None = None
    max_default_associations: int | None = None
    threshold: float | None = None
    reference: bool = False
    recommended: bool = False
    cost: float = 1.0
    waived_checks: Mapping[str, str] = frozendict()

    @abstractmethod
    def predict(self, data: TrainingData) -> Any:
        """Fit the predictor and score every pair.

        Args:
            data: The training data of one split.

        Returns:
            An array or a DataFrame of miRNAs x diseases. A higher score means more likely.

        Raises:
            InputUnavailable: If the dataset lacks a required input.
        """

    def validate_environment(self) -> None:  # noqa: B027
        """Check, in the host and before any fit, that the predictor can run on this machine.

        Raises:
            MdabenchError: If an optional dependency is missing. Give the install command.
        """


@dataclass(frozen=True)
class AuditedScores:
    """Scores on a dataset's grid, and a record of how they were read.

    Attributes:
        values: miRNAs x diseases, with NaN where the file has no score.
        audit: Sentences on what was read and assumed.
        within_disease: Whether the file only ranks within each disease.
        unverified: Why the scores cannot be tied to the run's splits; empty if they can.
    """

    values: Matrix
    audit: Sequence[str] = ()
    within_disease: bool = False
    unverified: str = ""


class StoredScores(Predictor):
    """Scores that were computed elsewhere. The host reads them, without a worker or the cache."""

    @abstractmethod
    def read(self, data: TrainingData, split: str | None = None) -> AuditedScores:
        """Read the scores and align them with `data`.

        Args:
            data: The training data of the split.
            split: The name of the split's directory in an `export`, or None if all of the
                dataset's training pairs are in use.

        Returns:
            The scores and their audit.

        Raises:
            InputUnavailable: If `split` is given and there are no scores per split.
        """

    def predict(self, data: TrainingData) -> Matrix:
        return self.read(data).values
