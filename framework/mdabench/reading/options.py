"""Reader options, source paths and size limits."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from mdabench.exceptions import MdabenchError, build_unknown_name_error, find_similar_names
from mdabench.specs import apply_settings, get_parameters

type Side = Literal["mirna", "disease"]
SIDES: tuple[Side, Side] = ("mirna", "disease")
DISPLAY_NAMES = {"mirna": "miRNA", "disease": "disease", "pmid": "PMID", "mesh": "MeSH"}
#: The options whose value is a path or the equivalent Python object.
FILE_OPTIONS = ("mirna_names", "disease_names", "aliases", "mirna_similarity", "disease_similarity")
LIMITS = {"bytes": 500_000_000, "cells": 50_000_000, "columns": 20_000, "files": 20_000}


@dataclass(frozen=True)
class ReadOptions:
    """Options that resolve what the content of a file leaves ambiguous.

    Attributes:
        mirna_column: Heading or 1-based number of the miRNA column.
        disease_column: Heading or 1-based number of the disease column.
        score_column: Heading or 1-based number of the score column; "none" ranks by row order.
        species_column: Heading or 1-based number of the species column; "none" ignores it.
        lower_is_better: Whether a lower value means a more likely association.
        disease: The disease of a file without a disease column.
        rows: What the rows of a matrix represent.
        mirna_names: Path or sequence that names an unlabeled axis or numbered pairs.
        disease_names: The same for diseases.
        order: "dataset" declares that an unlabeled axis is in the order of the dataset's names.
        first_index: The number of the first name, for numbered pairs.
        mirbase: Whether to use miRBase, for former names and sequences.
        aliases: Path or mapping from a name in the file to the name in the dataset.
        sheet: Name or 1-based number of a worksheet, or "all" for one sheet per disease.
        variable: Name of a variable in a MATLAB, R, HDF5 or npz file.
        separator: Field separator of a text file.
        decimal: Decimal mark of a text file.
        encoding: Character encoding of a text file.
    """

    name: ClassVar[str] = "Reading"

    mirna_column: str | None = None
    disease_column: str | None = None
    score_column: str | None = None
    species_column: str | None = None
    lower_is_better: bool | None = None
    disease: str | None = None
    rows: Literal["mirnas", "diseases"] | None = None
    mirna_names: Any = None
    disease_names: Any = None
    order: Literal["dataset"] | None = None
    first_index: Literal[0, 1] | None = None
    mirbase: bool = True
    aliases: Any = None
    sheet: str | None = None
    variable: str | None = None
    separator: Literal["tab", "comma", "semicolon", "ampersand", "bar", "spaces"] | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], caller_keys: Sequence[str] = ()) -> Self:
        """Build options from text or Python values.

        Args:
            settings: Values by option name.
            caller_keys: The caller's own option names, offered as spelling suggestions.

        Returns:
            The options, converted to their types.

        Raises:
            MdabenchError: If a key is unknown or a value is invalid.
        """
        values = {key.replace("-", "_"): v for key, v in settings.items() if v is not None}
        valid_keys = get_parameters(cls())
        if unknown_keys := values.keys() - valid_keys:
            raise build_unknown_name_error("option", min(unknown_keys), [*valid_keys, *caller_keys])
        objects = {k: v for k, v in values.items() if k in FILE_OPTIONS and not isinstance(v, str)}
        texts = {key: str(value) for key, value in values.items() if key not in objects}
        # "none" is a value of these options, whereas `apply_settings` reads it as unset.
        none_keys = [key for key, text in texts.items() if text.lower() == "none"]
        objects |= {key: "" for key in none_keys if key.endswith("_column")}
        objects |= {key: "none" for key in none_keys if key.endswith(("trained_on", "similarity"))}
        return replace(apply_settings(cls(), texts), **objects)

    @property
    def implies_long_table(self) -> bool:
        """Whether an option is set that applies only to long tables."""
        return bool(self.mirna_column or self.disease_column or self.score_column or self.disease)

    def get_column(self, role: str) -> str | None:
        """Return the option `<role>_column`: None if it is unset, "" if it is disabled."""
        return getattr(self, f"{role}_column", None)


@dataclass(frozen=True)
class NameListOptions(ReadOptions):
    """Options of a name list; `header` is whether its first line is a heading."""

    header: bool | None = None


@dataclass(frozen=True)
class SimilarityOptions(ReadOptions):
    """Options of a similarity or feature matrix.

    Attributes:
        trained_on: Release of the associations that it was built from, or "none".
        side: Whether a feature matrix describes miRNAs or diseases.
    """

    trained_on: str | None = None
    side: Literal["mirna", "disease"] | None = None


@dataclass(frozen=True)
class DatasetOptions(ReadOptions):
    """Options of an association table.

    Attributes:
        associations: The association file within a data directory.
        association_values: Which cells of a matrix with other values than 0 and 1 are pairs.
        merge: Whether to merge the spellings, loci and former names of a miRNA or a disease.
        label_column: Column in which 1 or yes marks the rows that are associations.
        cutoff: Last PMID or year of the training period.
        until: Last PMID or year of the test period.
        release: Release name, year or date of the table.
        mirna_similarity_trained_on: Release that `mirna_similarity` was built from.
        disease_similarity_trained_on: Release that `disease_similarity` was built from.
        trained_on: The same, for each similarity and feature without its own declaration.
    """

    associations: str | None = None
    association_values: Literal["positive", "nonzero"] | None = None
    merge: bool = True
    pmid_column: str | None = None
    year_column: str | None = None
    causal_column: str | None = None
    mesh_column: str | None = None
    label_column: str | None = None
    cutoff: int | None = None
    until: int | None = None
    release: str | None = None
    mirna_similarity: Any = None
    disease_similarity: Any = None
    mirna_similarity_trained_on: str | None = None
    disease_similarity_trained_on: str | None = None
    trained_on: str | None = None


def is_path(source: Any) -> bool:
    """Return whether `source` is a path, as opposed to an in-memory table."""
    return isinstance(source, str | os.PathLike)


def resolve_existing_path(source: str | os.PathLike[str]) -> Path:
    """Expand `~` in a path and check that it exists.

    Args:
        source: The path as the user typed it.

    Returns:
        The expanded path.

    Raises:
        MdabenchError: If the path is empty or does not exist. A similar name is suggested.
    """
    if not os.fspath(source):
        raise MdabenchError("A path is empty.")
    path = Path(source).expanduser()
    if not path.exists():
        similar = find_similar_names(path.name, (p.name for p in path.parent.glob("*")), limit=1)
        hint = f" Did you mean {path.with_name(similar[0])}?" if similar else ""
        raise MdabenchError(f"{path} does not exist.{hint}")
    return path


def check_limits(source_name: object, **counts: int) -> None:
    """Raise `MdabenchError` if a count exceeds the entry of `LIMITS` with the same name."""
    for unit, count in counts.items():
        if count > LIMITS[unit]:
            raise MdabenchError(
                f"{source_name} exceeds the limit of {LIMITS[unit]:,} {unit} (uncompressed). "
                "Remove unused data, or save it as a matrix in npy or Parquet format."
            )
