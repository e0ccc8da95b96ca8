"""The 36 score files that Huang et al. 2019 published with their benchmark."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import mdabench
from mdabench import reading
from mdabench_external.score_file import SINGLE_RESULT_MESSAGE


@dataclass(frozen=True)
class PublishedScores(mdabench.StoredScores):
    """A method's scores as the authors of the benchmark published them."""

    name: str
    file: mdabench.RemoteFile = field(repr=False)
    citation: str = ""
    category: Any = None

    trained_on = "HMDD v2.0"
    opt_in = True

    def read(self, data: mdabench.TrainingData, split: str | None = None) -> mdabench.AuditedScores:
        """Download the file if necessary, and align its scores with `data`."""
        if split is not None:
            raise mdabench.InputUnavailable(SINGLE_RESULT_MESSAGE)
        # Columns 4 and 5 are the test labels, so the columns are never inferred.
        columns = {"disease_column": 1, "mirna_column": 2, "score_column": 3}
        return reading.read_scores(
            self.file.fetch(), data, plugins=(), separator="tab", lower_is_better=False, **columns
        )


def list_published_scores() -> list[PublishedScores]:
    """Return a predictor for each file that archive.toml pins."""
    pins = tomllib.loads(files(__package__).joinpath("archive.toml").read_text(encoding="utf-8"))
    return [
        PublishedScores(
            f"{method.lower()}-published",
            mdabench.RemoteFile(
                f"archive/{method}.txt",
                f"{pins['base_url']}{method}.txt",
                pin["sha1"],
                algorithm="git-blob-sha1",
                optional=True,
            ),
            f"{pin['citation']}; scores from Huang et al. 2019, Genome Biol 20:202",
            pin["category"],
        )
        for method, pin in pins["files"].items()
    ]
