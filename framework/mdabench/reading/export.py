"""Training data as plain files for programs in any language, and the check that they match."""

import csv
import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from mdabench.arrays import Matrix
from mdabench.data.training import FEATURE_PREFIX, TrainingData
from mdabench.escaping import escape_spreadsheet_cell
from mdabench.exceptions import MdabenchError, build_unknown_name_error

FORMAT_VERSION = 1
#: Each is an attribute of TrainingData, and is written to NAME.csv.
MATRICES = (
    "associations",
    "mirna_similarity",
    "mirna_similarity_mask",
    "mirna_kernel",
    "disease_similarity",
    "disease_similarity_model1",
    "disease_similarity_model2",
    "disease_similarity_mask",
    "disease_kernel",
)
_DEFAULT_INPUTS = (*MATRICES, "evidence", "scope_notes", "mirna_lncrna", "features")
#: A predictor that reads lncrna_disease is `unverified`, so it is written only on request.
INPUTS = (*_DEFAULT_INPUTS, "lncrna_disease")


def write_training_data(
    data: TrainingData, folder: str | Path, inputs: Iterable[str] | None = None
) -> None:
    """Write training data as CSV files, in the format of docs/other-languages.md.

    Args:
        data: The training data of one split.
        folder: The output directory, which is created if necessary.
        inputs: The optional inputs to write, by default all that the dataset has except
            "lncrna_disease". "feature:NAME" selects one of the features. The names and the
            associations are always written.

    Raises:
        MdabenchError: If `inputs` has an unknown name.
        InputUnavailable: If it names a feature that the dataset lacks.
    """
    directory = Path(folder)
    selected = {"associations", *(_DEFAULT_INPUTS if inputs is None else inputs)}
    features = [n for n in data.features if {"features", FEATURE_PREFIX + n} & selected]
    data.require(*(name for name in selected if name.startswith(FEATURE_PREFIX)))
    if unknown_inputs := selected.difference(INPUTS, (FEATURE_PREFIX + n for n in features)):
        raise build_unknown_name_error("input", min(unknown_inputs), INPUTS)
    directory.mkdir(parents=True, exist_ok=True)
    mirnas = zip(data.mirnas, data.sequences, data.families, data.clusters, strict=True)
    _write_table(directory / "mirnas.csv", ["mirna", "sequence", "family", "cluster"], mirnas)
    _write_table(directory / "diseases.csv", ["disease"], zip(data.diseases))
    for name in selected.intersection(MATRICES):
        _write_matrix(directory / f"{name}.csv", getattr(data, name))
    if "evidence" in selected:
        table = data.evidence.astype(object)
        rows = table.where(table.notna(), None).itertuples(index=False)
        _write_table(directory / "evidence.csv", list(table.columns), rows)
    if "scope_notes" in selected and any(data.scope_notes):
        notes = zip(data.diseases, data.scope_notes, strict=True)
        _write_table(directory / "scope_notes.csv", ["disease", "scope_note"], notes)
    for name in selected & {"mirna_lncrna", "lncrna_disease"} if data.lncrnas else ():
        _write_table(directory / "lncrnas.csv", ["lncrna"], zip(data.lncrnas))
        _write_matrix(directory / f"{name}.csv", getattr(data, name))
    file_names = {name: f"feature_{quote(name, safe='')}.csv" for name in features}
    for name, file_name in file_names.items():
        _write_matrix(directory / file_name, data.features[name])
    if features:
        records = ((name, data.feature_sides[name], file_names[name]) for name in features)
        _write_table(directory / "features.csv", ["feature", "side", "file"], records)
    metadata = {
        "format_version": FORMAT_VERSION,
        "mirnas": len(data.mirnas),
        "diseases": len(data.diseases),
        "seed": int(data.seed),
        "task": data.task,
        "training_digest": _compute_digest(data),
    }
    (directory / "data.json").write_text(json.dumps(metadata) + "\n")


def verify_exported_split(directory: Path, data: TrainingData) -> bool:
    """Check that an exported split has the grid and the training pairs of `data`.

    Args:
        directory: A directory that `write_training_data` may have written.
        data: The training data of the split that is being scored.

    Returns:
        True if they are the same, and False if `directory` has no record of its training pairs.

    Raises:
        MdabenchError: If they differ, so that scores from `directory` may have been trained on
            test pairs, or if the record is unreadable.
    """
    metadata_path, pairs_path = directory / "data.json", directory / "associations.csv"
    try:
        metadata = json.loads(metadata_path.read_bytes()) if metadata_path.is_file() else {}
        if "training_digest" in metadata:
            is_same = metadata["training_digest"] == _compute_digest(data)
        elif pairs_path.is_file() and ("format_version" in metadata or not metadata_path.exists()):
            is_same = np.array_equal(
                np.loadtxt(pairs_path, delimiter=",", ndmin=2), data.associations
            )
        else:
            return False
    except (OSError, ValueError, TypeError) as error:
        raise MdabenchError(f"The exported split {directory} is unreadable: {error}") from error
    if not is_same:
        raise MdabenchError(
            f"{directory} was exported for other splits: its training pairs differ from those of "
            "this run, so its scores may have been trained on test pairs. "
            + _describe_export(directory)
        )
    return True


def _describe_export(directory: Path) -> str:
    try:
        export = json.loads((directory.parent / "export.json").read_bytes())
        return "Use the dataset {dataset}, protocol {protocol} and seed {seed}.".format_map(export)
    except OSError, ValueError, KeyError, TypeError:
        return "Use the dataset, the protocol and the seed of the export."


def _compute_digest(data: TrainingData) -> str:
    names = json.dumps([data.mirnas, data.diseases]).encode()
    return hashlib.sha256(names + np.packbits(data.associations > 0).tobytes()).hexdigest()


def _write_matrix(path: Path, matrix: Matrix) -> None:
    # Arrow prints the shortest digits that round-trip, several times faster than NumPy.
    cells = pa.array(matrix.ravel()).cast(pa.large_string())
    offsets = np.arange(0, matrix.size + 1, matrix.shape[1])
    comma = pa.scalar(",", pa.large_string())
    lines = pc.binary_join(pa.LargeListArray.from_arrays(offsets, cells), comma)
    with path.open("w", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines.to_pylist())


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow(escape_spreadsheet_cell(c) if isinstance(c, str) else c for c in row)
