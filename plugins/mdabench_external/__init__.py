"""Predictors outside Python: score files, the published archive, and commands."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mdabench
from mdabench_external.archive import list_published_scores
from mdabench_external.score_file import ScoreFile
lazy from mdabench_external.command import CommandManifest, build_command

__all__ = ["ScoreFile"]

_PATH_KEYS = ("scores", "export", "mirna_names", "disease_names", "aliases")


@mdabench.hookimpl
def mdabench_predictors() -> list[mdabench.Predictor]:
    return list(list_published_scores())


@mdabench.hookimpl
def mdabench_data_files() -> list[mdabench.RemoteFile]:
    return [predictor.file for predictor in list_published_scores()]


@mdabench.hookimpl
def mdabench_score_file(name: str, source: Any, options: Mapping[str, str]) -> ScoreFile:
    return ScoreFile.from_settings(name, source, options)


@mdabench.hookimpl
def mdabench_manifest(path: Path, manifest: Mapping[str, Any]) -> mdabench.Predictor | None:
    try:
        if "command" in manifest:
            return build_command(CommandManifest.from_table(path, manifest), {})
        return _build_score_file(path, manifest) if "scores" in manifest else None
    except mdabench.MdabenchError as error:
        raise mdabench.MdabenchError(f"{path}: {error}") from None


def _build_score_file(path: Path, manifest: Mapping[str, Any]) -> ScoreFile:
    if not isinstance(manifest["scores"], str):
        raise mdabench.MdabenchError(f"scores must be a path; got {manifest['scores']!r}.")
    settings = {key.replace("-", "_"): value for key, value in manifest.items()}
    for key in _PATH_KEYS:
        if isinstance(settings.get(key), str):
            settings[key] = path.parent / Path(settings[key]).expanduser()
    name, source = str(settings.pop("name", path.stem)), settings.pop("scores")
    return ScoreFile.from_settings(name, source, settings)
