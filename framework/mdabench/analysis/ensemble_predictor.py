"""A fitted ensemble as a predictor, and the TOML file that stores it."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow.parquet as pq
lazy import tomli_w

from mdabench.analysis.ensemble_scores import sum_weighted
from mdabench.analysis.normalizations import Normalization
from mdabench.arrays import Matrix
from mdabench.data.release import Release, find_release
from mdabench.data.training import TrainingData
from mdabench.escaping import escape_file_name
from mdabench.evaluation.leakage import uses_associations
from mdabench.exceptions import MdabenchError, format_option
from mdabench.execution import validate_scores
from mdabench.filesystem import write_atomically, write_text_atomically
from mdabench.plugin_files import read_manifest
from mdabench.predictor import Predictor, StoredScores
from mdabench.registry import Registry
from mdabench.specs import format_spec
lazy from mdabench.runs.records import PredictorRecord
lazy from mdabench.runs.run import Run

_paths_being_read: set[Path] = set()


@dataclass(frozen=True)
class SavedEnsemble(Predictor):
    """Refits its members, normalizes each over the unknown pairs, and adds them."""

    name: str
    members: Sequence[Predictor]
    weights: Sequence[float]
    normalization: Normalization
    #: The latest of the release on which the weights were chosen and of the members' own.
    trained_on: Release
    requires: Sequence[str] = ()
    stochastic: bool = False
    exclusive: bool = False
    cost: float = 1.0
    developed_on: Sequence[str] = ()

    # The cache key includes each member's own `files`.
    files = ()

    def validate_environment(self) -> None:
        for member in self.members:
            member.validate_environment()

    def predict(self, data: TrainingData) -> Matrix:
        unknown = data.associations == 0
        normalized = (self.normalization(_fit_member(m, data)[unknown]) for m in self.members)
        combined = sum_weighted(self.weights, normalized)
        scores = np.full(unknown.shape, combined.max())
        scores[unknown] = combined
        return scores


def _fit_member(member: Predictor, data: TrainingData) -> Matrix:
    if isinstance(member, StoredScores):
        return member.read(data).values
    # A new generator, so that a member's random numbers do not depend on the other members.
    return validate_scores(member.predict(data.for_task(data.seed)), data)


def check_ensemble_path(path: Path, registry: Registry) -> None:
    """Raise `MdabenchError` unless an ensemble can be saved as `path`."""
    remedy = f"Give {format_option('save')} another name."
    if path.suffix.lower() != ".toml":
        raise MdabenchError(f"An ensemble is saved as a .toml file; got {path}.")
    if path.exists() and not (path.is_file() and "members" in read_manifest(path)):
        raise MdabenchError(f"{path} exists and is not an ensemble. {remedy}")
    if set(path.stem) & set("[]*|") or registry.predictors.find_name(path.stem):
        raise MdabenchError(
            f"The ensemble would be called '{path.stem}', which is taken or holds one of []*|. "
            f"{remedy}"
        )


def write_ensemble(
    path: Path, run: Run, normalization: str, weights: Mapping[str, float], registry: Registry
) -> str:
    """Write the ensemble file, and return the name of its predictor."""
    check_ensemble_path(path, registry)
    providers = [
        _find_provider(run.rows[label], registry) for label in weights if not run.rows[label].stored
    ]
    providers.append(registry.normalizations.providers.get(normalization, ""))
    files = [Path(name).resolve() for name in dict.fromkeys(providers) if Path(name).is_file()]
    release = _get_fitting_release(run)
    manifest = {
        "name": path.stem,
        "normalization": normalization,
        "trained_on": release.name,
        "trained_on_year": release.year,
        "plugins": [Path(os.path.relpath(f, path.resolve().parent)).as_posix() for f in files],
        "members": [_describe_member(run, label, w, path) for label, w in weights.items()],
    }
    write_text_atomically(path, tomli_w.dumps({k: value for k, value in manifest.items() if value}))
    return path.stem


def _describe_member(run: Run, label: str, weight: float, path: Path) -> dict[str, Any]:
    record = run.rows[label]
    member = {
        "predictor": label if record.stored else record.spec,
        "weight": weight,
        "scores": record.stored and _copy_scores(run, label, path),
        "trained_on": record.stored and record.trained_on and str(record.trained_on),
        "unverified": record.status != "ok" and record.reason,
    }
    return {key: value for key, value in member.items() if value}


def read_ensemble(path: Path, manifest: Mapping[str, Any]) -> Predictor:
    """Build the predictor of an ensemble file. Paths in the file are relative to it."""
    if path.resolve() in _paths_being_read:
        raise MdabenchError(f"{path} is among its own plugins. Remove it from that list.")
    _paths_being_read.add(path.resolve())
    try:
        return _build_ensemble(path.resolve().parent, manifest)
    except (KeyError, TypeError, ValueError, AttributeError, MdabenchError) as error:
        problem = f"it lacks {error}." if isinstance(error, KeyError) else error
        raise MdabenchError(f"Cannot use the ensemble in {path}: {problem}") from error
    finally:
        _paths_being_read.remove(path.resolve())


def _build_ensemble(directory: Path, manifest: Mapping[str, Any]) -> Predictor:
    registry = Registry([directory / name for name in manifest.get("plugins", ())])
    weights = tuple(float(member["weight"]) for member in manifest["members"])
    if not weights or not all(0 < weight < math.inf for weight in weights):
        raise ValueError("it needs members, each with a weight above 0.")
    members = tuple(
        registry.create_score_reader(
            member["predictor"],
            str(directory / member["scores"]),
            {key: str(member[key]) for key in member.keys() & {"trained_on"}},
        )
        if "scores" in member
        else registry.predictors.configure_item(member["predictor"])
        for member in manifest["members"]
    )
    year = manifest.get("trained_on_year")
    releases = [Release(str(manifest["trained_on"]), None if year is None else float(year))]
    for member, entry in zip(members, manifest["members"], strict=True):
        releases += _list_member_releases(member, entry, registry)
    return SavedEnsemble(
        str(manifest["name"]),
        members,
        weights,
        registry.normalizations[manifest["normalization"]],
        _select_latest(releases),
        requires=sorted({*member.requires for member in members}),
        stochastic=any(member.stochastic for member in members),
        exclusive=any(member.exclusive for member in members),
        developed_on=sorted({*member.developed_on for member in members}),
        cost=sum(member.cost for member in members),
    )


def _list_member_releases(
    member: Predictor, entry: Mapping[str, Any], registry: Registry
) -> list[Release]:
    """Return the member's release, if any. It has no date if the member cannot be verified."""
    if "unverified" in entry:
        return [Release(f"its unverified member {entry['predictor']}")]
    if "scores" in entry and member.trained_on is None:
        return [Release(f"its member {entry['predictor']}, a score file without trained_on")]
    if member.trained_on is None or not uses_associations(member.trained_on):
        return []
    return [find_release(member.trained_on, registry.releases.values())]


def _select_latest(releases: Sequence[Release]) -> Release:
    if any(release.year is None for release in releases):
        return Release(" and ".join(dict.fromkeys(release.name for release in releases)))
    return max(releases, key=lambda release: release.year or 0)


def _find_provider(record: PredictorRecord, registry: Registry) -> str:
    """Return the plugin that rebuilds a predictor from its `record`."""
    if record.tuning and not record.spec:
        raise MdabenchError(
            f"Cannot save the ensemble: '{record.label}' was tuned to different parameters in "
            "different splits. Run one setting of it, or leave it out."
        )
    try:
        predictor = registry.predictors.configure_item(record.spec)
    except MdabenchError:
        predictor = None
    if predictor is None or format_spec(predictor) != record.spec:
        raise MdabenchError(
            f"Cannot save the ensemble: no installed predictor is '{record.label}'. Give the "
            f"file that defines it with {format_option('plugins')}, or leave it out."
        )
    return registry.predictors.providers[predictor.name]


def _get_fitting_release(run: Run) -> Release:
    """Undated labels, or labels no later than the training pairs, leak into every benchmark."""
    info = run.info
    training, later = (
        r and Release(r["name"], r["year"]) for r in (info.release, info.labels_release)
    )
    later = run.labels.release or later
    if info.cross_validated and training:
        return training
    if later and later.year and not (training and (training.year or 0) >= later.year):
        return later
    return Release(f"the test labels of {info.dataset}")


def _copy_scores(run: Run, label: str, path: Path) -> str:
    """Store a score file's scores beside the ensemble, since it cannot be refitted."""
    name = f"{path.stem}.{escape_file_name(label)}.parquet"
    with write_atomically(path.with_name(name)) as staged:
        pq.write_table(run.pairs.build_score_table(run.scores[label]).drop_null(), staged)
    return name
