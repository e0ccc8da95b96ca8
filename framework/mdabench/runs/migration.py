"""Conversion of run format 1, which stores one split and a bootstrap over diseases."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdabench.escaping import escape_file_name
from mdabench.evaluation.intervals import Estimate
from mdabench.runs.run import FIT_KEY

#: The analysis behind each table, which format 1 does not record.
_ANALYSES = {
    "ensemble": "ensemble", "ensemble_summary": "ensemble", "swap": "swap", "strata": "strata",
    "strata-with-test-pairs": "strata", "causality": "causality", "diseases": "diseases",
    "categories": "categories", "leaderboard": "leaderboard",
}  # fmt: skip


class BootstrapEstimate(Estimate):
    """An estimate whose `deviations` are bootstrap draws. Its degrees of freedom are infinite."""

    @property
    def interval(self) -> tuple[float, float]:
        draws = self.deviations[~np.isnan(self.deviations)]
        low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
        return float(low), float(high)

    bounded_interval = interval

    @property
    def error(self) -> float:
        draws = self.deviations[~np.isnan(self.deviations)]
        return float(draws.std(ddof=1)) if len(draws) > 1 else 0.0


def find_tables(path: Path, manifest: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Return the fields of `TableInfo` for each table in the directory `path`."""
    suffixes = {f"-{escape_file_name(name)}": name for name in manifest.get("label_sets", ())}
    return {
        key + suffix: {"analysis": analysis, "key": key, "labels": labels}
        for key, analysis in _ANALYSES.items()
        for suffix, labels in {"": manifest.get("labels"), **suffixes}.items()
        if (path / "tables" / f"{key}{suffix}.parquet").is_file()
    }


def migrate_manifest(path: Path, manifest: dict[str, Any], splits: pd.DataFrame) -> dict[str, Any]:
    """Add the fields of format 2. A column `mirna` marks a run without score matrices."""
    inputs = {"mirna_similarity": {"name": manifest["mirna_similarity"]}}
    rows = [
        row
        | {
            "spec": row["label"],
            "inputs": inputs if "mirna_similarity" in row["inputs_read"] else {},
        }
        for row in manifest["rows"]
    ]
    return manifest | {
        "rows": rows,
        "stored_splits": list(splits["split"][:1]) or ["holdout"],
        "stores_score_matrices": "mirna" not in splits,
        "interval_method": "bootstrap",
        "tables": find_tables(path, manifest),
    }


def migrate_metrics(wide: pd.DataFrame, manifest: Mapping[str, Any]) -> pd.DataFrame:
    """Melt a column for each metric, and `auprc_NAME` for each other label set."""
    wide = wide.drop(columns=["mirna", "disease"], errors="ignore")
    metrics = wide.melt(FIT_KEY, var_name="metric").astype({"value": float})
    others = metrics["metric"].map({f"auprc_{name}": name for name in manifest["label_sets"]})
    metrics.insert(len(FIT_KEY), "labels", others.astype("str").fillna(manifest["labels"]))
    return metrics.assign(metric=metrics["metric"].where(others.isna(), "auprc"))


def migrate_intervals(draws: pd.DataFrame, metrics: pd.DataFrame, labels: str) -> pd.DataFrame:
    """Return the content of intervals.parquet for that of bootstrap.parquet."""
    means = metrics.groupby(["predictor", "labels", "metric"])["value"].mean()
    return pd.DataFrame(
        (label, labels, metric, means[label, labels, metric], values, math.inf)
        for label, metric, values in draws.itertuples(index=False)
    )
