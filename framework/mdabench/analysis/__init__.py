"""Analyses of a finished run: ensembles, the similarity swap, bias and causality."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdabench.hookspecs import hookimpl
lazy from mdabench.analysis import breakdowns
lazy from mdabench.analysis.base import Analysis
lazy from mdabench.analysis.ensemble import EnsembleAnalysis
lazy from mdabench.analysis.ensemble_predictor import read_ensemble
lazy from mdabench.analysis.normalizations import BUILT_IN_NORMALIZATIONS, Normalization
lazy from mdabench.analysis.similarity_swap import SwapAnalysis
lazy from mdabench.predictor import Predictor


@hookimpl
def mdabench_analyses() -> list[type[Analysis]]:
    return [EnsembleAnalysis, SwapAnalysis, *breakdowns.ANALYSES]


@hookimpl
def mdabench_normalizations() -> tuple[Normalization, ...]:
    return BUILT_IN_NORMALIZATIONS


@hookimpl
def mdabench_manifest(path: Path, manifest: Mapping[str, Any]) -> Predictor | None:
    return read_ensemble(path, manifest) if "members" in manifest else None
