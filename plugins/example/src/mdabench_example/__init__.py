"""The example predictor."""

from dataclasses import dataclass

import mdabench


@dataclass(frozen=True)
class ExamplePredictor(mdabench.Predictor):
    """Scores a pair by the associations of similar miRNAs with the disease."""

    name = "example"
    category = "score function"
    # List every file outside this package that affects the scores, such as a checkpoint.
    # Results are cached until the package, a parameter or one of these files changes.
    files = ()

    # Annotated fields are parameters: -p 'example[power=2]'
    power: float = 1.0

    def __post_init__(self) -> None:
        mdabench.require(self.power > 0, self, "power > 0")

    def predict(self, data: mdabench.TrainingData) -> mdabench.Matrix:
        """Return scores for miRNAs x diseases. A higher score means a more likely pair."""
        return data.integrated_mirna_similarity**self.power @ data.associations


@mdabench.hookimpl
def mdabench_predictors() -> list[type[mdabench.Predictor]]:
    return [ExamplePredictor]
