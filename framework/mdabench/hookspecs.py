"""The hooks. Where a hook returns a list, its items may be classes or instances."""
# mypy: disable-error-code="empty-body"

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import mdabench as api

hookspec = pluggy.HookspecMarker("mdabench")
hookimpl = pluggy.HookimplMarker("mdabench")


@hookspec
def mdabench_predictors() -> Sequence[type[api.Predictor] | api.Predictor]:
    """Predictors, for -p."""


@hookspec
def mdabench_datasets() -> Sequence[type[api.DatasetSource]]:
    """Datasets, for DATASET."""


@hookspec
def mdabench_protocols() -> Sequence[type[api.Protocol]]:
    """Evaluation protocols, for --protocol."""


@hookspec
def mdabench_analyses() -> Sequence[type[api.Analysis]]:
    """Analyses of a run, for `analyze` and the report."""


@hookspec
def mdabench_similarities() -> Sequence[type[api.SimilaritySource]]:
    """miRNA similarities, for --mirna-similarity."""


@hookspec
def mdabench_normalizations() -> Sequence[api.Normalization]:
    """Score normalizations, for `ensemble --normalization`."""


@hookspec
def mdabench_metrics() -> Sequence[api.Metric]:
    """Metrics; each is a column of the leaderboard."""


@hookspec
def mdabench_reproductions() -> Sequence[type[api.Reproduction]]:
    """Papers, for `reproduce`."""


@hookspec
def mdabench_releases() -> Sequence[api.Release]:
    """Dated releases of association databases, which `trained_on` may name."""


@hookspec
def mdabench_data_files() -> Sequence[api.RemoteFile]:
    """Downloadable files, for `data list` and `data fetch`."""


@hookspec(firstresult=True)
def mdabench_disease_tree() -> api.DiseaseTree | None:
    """The disease hierarchy that annotates a user's own table."""


@hookspec(firstresult=True)
def mdabench_mirna_catalog() -> api.MirnaCatalog | None:
    """The miRNA sequences, families and former names that annotate a user's own table."""


@hookspec(firstresult=True)
def mdabench_score_file(name: str, source: Any, options: Mapping[str, str]) -> api.Predictor | None:
    """The predictor for `--scores NAME=PATH[options]`, or for a DataFrame or an array."""


@hookspec(firstresult=True)
def mdabench_manifest(path: Path, manifest: Mapping[str, Any]) -> api.Predictor | None:
    """The predictor that a TOML file given to --plugin describes; None if it is another kind."""
