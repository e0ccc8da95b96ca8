"""Assembly of a dataset from a user's associations, test pairs and similarities."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdabench.data.assembly import build_dataset, hold_out, split_in_time
from mdabench.data.dataset import Dataset
from mdabench.data.disease_tree import DiseaseTree
from mdabench.data.download import DataUnreachable
from mdabench.data.release import find_release
from mdabench.exceptions import MdabenchError
from mdabench.formatting import format_count, format_list, quote_text
from mdabench.reading.associations import AssociationTable, read_associations
from mdabench.reading.directories import DataDirectory, DataFile, scan_directory
from mdabench.reading.formats import ALL_TABLES, iter_grids
from mdabench.reading.names import Vocabulary, apply_aliases, has_human_mirna
from mdabench.reading.options import (
    DISPLAY_NAMES,
    FILE_OPTIONS,
    SIDES,
    DatasetOptions,
    SimilarityOptions,
    is_path,
)
from mdabench.reading.similarities import load_feature, load_similarity
from mdabench.registry import Registry
from mdabench.similarity import Similarity
from mdabench.specs import split_source

_MESH_HINT = "To ignore the MeSH column, set mesh_column=none."
_CONTAINER_SUFFIXES = (".mat", ".npz", ".rdata", ".rda", ".h5", ".hdf5")


def read_dataset(source: Any, test: Any, options: Mapping[str, Any], registry: Registry) -> Dataset:
    """Build a dataset from a user's associations.

    Args:
        source: A file, a DataFrame or an array of training associations, or a data directory.
        test: A file, a DataFrame or an array of test pairs, or None.
        options: The attributes of `DatasetOptions`.
        registry: The source of releases, similarities, MeSH and miRBase.

    Returns:
        The dataset. Its notes state what was merged, skipped or assumed.

    Raises:
        MdabenchError: If a source is unreadable or ambiguous, or the options conflict.
    """
    settings = DatasetOptions.from_settings(options)
    if settings.cutoff is None and settings.until is not None:
        raise MdabenchError("until requires a cutoff: the last PMID or year to train on.")
    if settings.cutoff is not None and test is not None:
        raise MdabenchError("Give either a cutoff or a table of test pairs, not both.")
    name, files, notes = _build_dataset_name(source, settings), [], []
    if directory := _scan_source(source, settings):
        name += "/" if name in registry.datasets else ""  # It is not the built-in dataset.
        settings, files, notes = directory.options, directory.files, directory.notes
        checksums = {
            f"{Path(source)}/{file.path}": file.checksum for file in files if file.role != "other"
        }
        source = next(file.grid for file in files if file.role == "associations")
    else:
        checksums = _compute_checksums(source)
        if settings.trained_on and settings.mirna_similarity is settings.disease_similarity is None:
            raise MdabenchError("trained_on dates similarities; date the pairs with release.")
    checksums |= _compute_checksums(*(getattr(settings, key) for key in FILE_OPTIONS))
    vocabulary = Vocabulary(settings, plugins=registry)
    table = read_associations(source, settings, vocabulary)
    evidence, test_evidence = _rename_pairs(table.evidence, vocabulary.aliases), None
    has_similarity = any(file.is_default and file.side == "disease" for file in files)
    tree = _load_disease_tree(table, settings, has_similarity, registry)
    if settings.cutoff is not None:
        evidence, test_evidence = split_in_time(evidence, settings.cutoff, settings.until)
    catalog = vocabulary.load_catalog() if has_human_mirna(evidence["mirna"].unique()) else None

    mirnas, diseases = (apply_aliases(table.axes.get(s, ()), vocabulary.aliases) for s in SIDES)
    grid = mirnas or None, diseases or None
    dataset = build_dataset(name, evidence, None, catalog, tree, grid=grid, merge=settings.merge)
    dataset = replace(
        dataset,
        notes=[*notes, *table.notes, *_describe_repeats(table), *dataset.notes],
        checksums=checksums,
        source_order={**dataset.source_order, **table.sparse_order},
    )
    if dataset.ordered and dataset.shape != (len(mirnas), len(diseases)):
        hint = f"To keep the {len(mirnas):,} x {len(diseases):,} grid as it is, set merge=false."
        dataset = replace(dataset, notes=[*dataset.notes, hint])
    dataset = _add_matrices(dataset, files, settings, table, registry)
    if test is not None:
        inherited = replace(settings, sheet=None, variable=None)
        dataset, test_evidence = _read_test_evidence(dataset, test, inherited, vocabulary)
    if test_evidence is not None:
        dataset = hold_out(dataset, test_evidence, catalog, tree)
    if settings.release is None:
        return dataset
    release = find_release(settings.release, registry.releases.values())
    # With a cutoff, the training pairs are older than the release of the table.
    if settings.cutoff is None:
        return replace(dataset, release=release)
    return replace(dataset, labels_release=release)


def add_test_pairs(dataset: Dataset, test: Any, registry: Registry) -> Dataset:
    """Replace the labels of a dataset with a user's test pairs.

    Args:
        dataset: The dataset, whose grid and training pairs are kept.
        test: A path with optional bracketed options, a DataFrame or an array.
        registry: The source of MeSH and miRBase.

    Returns:
        A copy of `dataset` with the new labels.

    Raises:
        MdabenchError: If `test` is unreadable or has no new pair on the dataset's grid.
    """
    options = DatasetOptions.from_settings(split_source(test)[1])
    vocabulary = Vocabulary(replace(DatasetOptions(), mirbase=options.mirbase), dataset, registry)
    dataset, evidence = _read_test_evidence(dataset, test, options, vocabulary)
    is_new = ~evidence["mirna"].isin(dataset.mirnas)
    needs_catalog = has_human_mirna(dataset.mirnas) and has_human_mirna(
        evidence["mirna"][is_new].unique()
    )
    catalog = vocabulary.load_catalog() if needs_catalog else None
    return hold_out(dataset, evidence, catalog, vocabulary.load_tree())


def _scan_source(source: Any, options: DatasetOptions) -> DataDirectory | None:
    """Scan a directory, a zip archive, or a file of several variables; None for a single table."""
    if not is_path(source):
        return None
    path = Path(source).expanduser()
    is_container = path.suffix.lower() in _CONTAINER_SUFFIXES and options.variable is None
    if not (path.is_dir() or path.suffix.lower() == ".zip"):
        grids = (
            iter_grids(path, replace(options, variable=ALL_TABLES)) if is_container else iter(())
        )
        if len(list(islice(grids, 2))) < 2:
            return None
    return scan_directory(path, options)


def _load_disease_tree(
    table: AssociationTable, options: DatasetOptions, has_similarity: bool, registry: Registry
) -> DiseaseTree | None:
    """Return MeSH if the table has a MeSH column, or has disease names and no similarity."""
    has_mesh = "mesh" in table.evidence
    has_names = not table.evidence["disease"].str.fullmatch(r"(disease )?\d+").all()
    if not has_mesh and (has_similarity or options.disease_similarity is not None or not has_names):
        return None
    remedy = _MESH_HINT if has_mesh else "To run without MeSH, set disease_similarity=none."
    try:
        tree = registry.load_disease_tree()
    except DataUnreachable as error:
        raise DataUnreachable(f"{error} {remedy}") from error
    if has_mesh and tree is None:
        raise MdabenchError(f"No installed plugin provides MeSH. {remedy}")
    terms = table.evidence["mesh"].dropna().unique() if has_mesh else []
    if (
        tree
        and len(terms)
        and not any(tree.find_term(tree.resolve_declared_term("", t)) for t in terms)
    ):
        raise MdabenchError(
            f"{table.source_name}: no value of its MeSH column, such as {quote_text(terms[0])}, is "
            f"the heading, the tree number or the descriptor ID of a disease. {remedy}"
        )
    return tree


def _describe_repeats(table: AssociationTable) -> list[str]:
    notes = []
    for side, names in table.axes.items():
        if repeats := [quote_text(name) for name, count in Counter(names).items() if count > 1]:
            notes.append(
                f"Merged {format_count(len(repeats), f'repeated {DISPLAY_NAMES[side]} name')}, "
                f"uniting the pairs: {format_list(repeats, 3)}."
            )
    return notes


def _rename_pairs(evidence: pd.DataFrame, aliases: Mapping[str, str]) -> pd.DataFrame:
    if not aliases:
        return evidence
    return evidence.assign(**{side: apply_aliases(list(evidence[side]), aliases) for side in SIDES})


def _read_test_evidence(
    dataset: Dataset, test: Any, inherited: DatasetOptions, training: Vocabulary
) -> tuple[Dataset, pd.DataFrame]:
    """Read test pairs with their own bracketed options, or else with `inherited`."""
    test, own_options = split_source(test)
    settings = DatasetOptions.from_settings(own_options) if own_options else inherited
    vocabulary = Vocabulary(settings, dataset, training.registry)
    vocabulary.first_index, vocabulary.is_mirna_first = (
        training.first_index,
        training.is_mirna_first,
    )
    table = read_associations(test, settings, vocabulary)
    checksums = {**dataset.checksums, **_compute_checksums(test)}
    notes = list(dict.fromkeys([*dataset.notes, *table.notes]))
    evidence = _rename_pairs(
        _rename_pairs(table.evidence, vocabulary.aliases), training.aliases if own_options else {}
    )
    return replace(dataset, notes=notes, checksums=checksums), evidence


def _add_matrices(
    dataset: Dataset,
    files: Sequence[DataFile],
    settings: DatasetOptions,
    table: AssociationTable,
    registry: Registry,
) -> Dataset:
    """Add the similarities that `settings` or `files` give, and the other matrices as features."""

    def prepare_reader(**values: Any) -> tuple[SimilarityOptions, Vocabulary]:
        # A name list that does not define the grid still orders the unlabeled matrices.
        lists = {
            f"{s}_names": getattr(settings, f"{s}_names") for s in SIDES if s not in table.axes
        }
        shared = {"aliases": settings.aliases, "mirbase": settings.mirbase, **lists}
        options = SimilarityOptions.from_settings(shared | values)
        vocabulary = Vocabulary(options, dataset, registry)
        if options.first_index is None:
            vocabulary.first_index = table.first_index
        return options, vocabulary

    notes, used_paths = list(dataset.notes), set()
    for side in SIDES:
        source, own_options = split_source(choice := getattr(settings, f"{side}_similarity"))
        trained_on = getattr(settings, f"{side}_similarity_trained_on") or settings.trained_on
        if side == "mirna" and isinstance(source, str) and source in registry.similarities:
            dataset = replace(dataset, mirna_similarity=choice)
            continue
        models = []
        if source is None:
            for file in (file for file in files if file.is_default and file.side == side):
                model = load_similarity(side, file.grid, *prepare_reader(trained_on=trained_on))
                models.append(_apply_mask(model, file, prepare_reader()))
        elif not (isinstance(source, str) and source == "none"):
            reader = prepare_reader(**{"trained_on": trained_on, **own_options})
            models.append(load_similarity(side, source, *reader))
        notes += [" ".join(model.notes) for model in models]
        used_paths |= {Path(model.source or "").resolve() for model in models}
        models = [replace(model, notes=()) for model in models]
        if side == "mirna" and models:
            dataset = replace(dataset, mirna_similarity=models[0])
        elif side == "disease" and (models or source is not None):
            annotations = replace(dataset.annotations, disease_similarities=tuple(models))
            dataset = replace(dataset, annotations=annotations)
        elif source is None and any((f.role, f.side) == ("similarity", side) for f in files):
            notes.append(
                f"No file is the default {DISPLAY_NAMES[side]} similarity; to select one, set "
                f"{side}_similarity=FILE."
            )
    features = {}
    for file in files:
        is_matrix = file.role in ("similarity", "features")
        if is_matrix and file.grid and Path(file.grid.source_name).resolve() not in used_paths:
            name = _build_feature_name(file, files)
            reader = prepare_reader(trained_on=settings.trained_on, side=file.side)
            features[name] = load_feature(name, file.grid, *reader)
    if features:
        notes.append(f"Features, for predictors that read them: {', '.join(features)}.")
    return replace(dataset, features=features, notes=notes)


def _apply_mask(
    model: Similarity, file: DataFile, reader: tuple[SimilarityOptions, Vocabulary]
) -> Similarity:
    """Mark the cells as unknown that are 0 in the mask file of a similarity."""
    if file.mask is None or file.side is None:
        return model
    mask = model.mask * load_similarity(file.side, file.mask.grid, *reader).values
    np.fill_diagonal(mask, 1.0)
    return replace(model, values=model.values * mask, mask=mask)


def _build_feature_name(file: DataFile, files: Sequence[DataFile]) -> str:
    """Return the file's stem or variable, or its whole path if another file has the same."""
    titles = [other.grid.title if other.grid else "" for other in (file, *files)]
    name = titles[0] if titles[0] and titles.count(titles[0]) == 2 else file.path
    return re.sub(r"[^\w.-]+", "_", name).strip("_.")


def _build_dataset_name(source: Any, settings: DatasetOptions) -> str:
    name = Path(source).expanduser().absolute().name if is_path(source) else "own data"
    period = {"cutoff": settings.cutoff, "until": settings.until}
    suffix = ",".join(f"{key}={value}" for key, value in period.items() if value is not None)
    return f"{name}[{suffix}]" if suffix else name


def _compute_checksums(*sources: Any) -> dict[str, str]:
    paths = [Path(split_source(source)[0]).expanduser() for source in sources if is_path(source)]
    return {str(p): hashlib.sha256(p.read_bytes()).hexdigest() for p in paths if p.is_file()}
