"""A score file, or a directory with one per split, as a predictor."""

import os
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

import mdabench
from mdabench import InputUnavailable, MdabenchError, reading

CATEGORIES = ("score function", "network", "machine learning", "baseline")
SINGLE_RESULT_MESSAGE = (
    "one set of scores cannot be cross-validated; see `mdabench export` for scores per split"
)
_HOLDOUT = "holdout"
_SPLIT_NAME = re.compile(r"(holdout|(repeat-\d+-)?fold-\d+|pair-\d+)(\..*)?")
_METADATA_KEYS = ("trained_on", "citation", "category", "export")


@dataclass(frozen=True, eq=False)
class ScoreFile(mdabench.StoredScores):
    """Scores that were computed outside mdabench.

    Attributes:
        name: The name on the leaderboard.
        source: A file, a directory, a DataFrame or an array.
        trained_on: The release, year or date of the associations that it was trained on.
        citation: The publication, for the report.
        category: "score function", "network", "machine learning" or "baseline".
        export: The directory of `mdabench export` that scores per split were computed from, if
            they are saved elsewhere.
        options: The attributes of `mdabench.reading.ReadOptions`.
    """

    name: str
    source: Any = field(repr=False)
    _: KW_ONLY
    trained_on: str | None = None
    citation: str = ""
    category: Any = None
    export: str | Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.category not in (None, *CATEGORIES):
            raise MdabenchError(
                f"{self.name}: category must be one of {', '.join(CATEGORIES)}; "
                f"got {self.category!r}."
            )
        reading.ReadOptions.from_settings(self.options, _METADATA_KEYS)

    @classmethod
    def from_settings(cls, name: str, source: Any, settings: Mapping[str, Any]) -> ScoreFile:
        """Build the predictor from one mapping of attributes and reader options."""
        options = {key.replace("-", "_"): value for key, value in settings.items()}
        metadata = {key: str(options.pop(key)) for key in _METADATA_KEYS if key in options}
        if isinstance(source, str | os.PathLike):
            source = reading.resolve_existing_path(source)
        return cls(name, source, options=options, **metadata)

    def read(self, data: mdabench.TrainingData, split: str | None = None) -> mdabench.AuditedScores:
        """Read the scores of `split`; see `mdabench.StoredScores.read`."""
        is_path = isinstance(self.source, str | os.PathLike)
        path = Path(self.source).expanduser() if is_path else None
        if path and path.is_dir():
            splits = {m[1] for child in path.iterdir() if (m := _SPLIT_NAME.fullmatch(child.name))}
            # A plugin's protocol may name its splits otherwise.
            splits |= {c.stem for c in path.iterdir() if c.stem == split}
            if splits - {_HOLDOUT} or (splits and split is None):
                return self._read_split(path, split or _HOLDOUT, data)
        if split is not None:
            raise InputUnavailable(SINGLE_RESULT_MESSAGE)
        is_exported = False
        if self.export:
            is_exported = reading.verify_exported_split(self._resolve_export() / _HOLDOUT, data)
        elif path and all((path.parent / name).is_file() for name in ("data.json", "mirnas.csv")):
            is_exported = reading.verify_exported_split(path.parent, data)
        if is_exported:
            return self._read_exported_scores(self.source, data)
        return reading.read_scores(self.source, data, **self.options)

    def _read_split(
        self, directory: Path, split: str, data: mdabench.TrainingData
    ) -> mdabench.AuditedScores:
        path = _find_split_file(directory, split)
        exports = [directory, self._resolve_export()] if self.export else [directory]
        verdicts = [reading.verify_exported_split(export / split, data) for export in exports]
        scores = self._read_exported_scores(path, data)
        # Under holdout, `trained_on` dates the scores, as it does for a single file.
        if any(verdicts) or split == _HOLDOUT:
            return scores
        return replace(
            scores,
            unverified="its scores have no record of their training pairs; save them within the "
            "exported directory, or set export=DIRECTORY",
        )

    def _read_exported_scores(
        self, source: Any, data: mdabench.TrainingData
    ) -> mdabench.AuditedScores:
        """Read scores whose unlabeled axes follow the exported names."""
        return reading.read_scores(source, data, **{"order": "dataset", **self.options})

    def _resolve_export(self) -> Path:
        return reading.resolve_existing_path(self.export or "")


def _find_split_file(directory: Path, split: str) -> Path:
    paths = sorted([*directory.glob(f"{split}/scores.*"), *directory.glob(f"{split}.*")])
    if not paths:
        raise MdabenchError(
            f"{directory} has no scores for {split}. Write them to "
            f"{directory / split / 'scores.csv'}, or use the protocol that it was exported with."
        )
    if len(paths) > 1:
        raise MdabenchError(f"Both {paths[0]} and {paths[1]} hold scores for {split}. Keep one.")
    return paths[0]
