"""The run directory. A directory in any released format version opens."""

import json
import math
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow.parquet as pq

from mdabench.escaping import escape_file_name
from mdabench.evaluation.intervals import Estimate
from mdabench.exceptions import MdabenchError
from mdabench.output import Content, LedgerEntry, OutputDirectory
from mdabench.runs import migration
from mdabench.runs.pairs import LazyMapping, PairLabels, ScoreFile, truncate_scores
from mdabench.runs.records import (
    FAILED_STATUSES,
    SCORED_STATUSES,
    PredictorRecord,
    RunInfo,
    TableInfo,
)
from mdabench.runs.run import FIT_KEY, Run
from mdabench.runs.summaries import SUMMARIES
from mdabench.tables import Table

FORMAT_VERSION = 2
_DATA_FILES = (
    "run.json",
    "pairs.parquet",
    "splits.parquet",
    "metrics.parquet",
    "intervals.parquet",
)
_RESERVED = (*_DATA_FILES, "leaderboard.csv", "report.html")
_COSTS = ["seconds", "peak_mb", "cached"]


def read_manifest(path: Path) -> dict[str, Any] | None:
    """Return the content of run.json, or None if `path` is not a run directory."""
    try:
        manifest = json.loads((path / "run.json").read_bytes())
    except OSError, ValueError:
        return None
    is_run = isinstance(manifest, dict) and {"format_version", "fingerprint"} <= manifest.keys()
    return manifest if is_run else None


def open_directory(path: Path) -> OutputDirectory:
    """Return `path` with its ledger, which is inferred for format 1 or a partial copy."""
    directory = OutputDirectory(path.resolve(), _RESERVED)
    if not directory.ledger and (manifest := read_manifest(path)):
        names = _list_written_files(path, manifest)
        directory.ledger = {name: LedgerEntry(group, name) for group, name in names}
    return directory


def read_run(path: Path) -> Run:
    """Open the run in `path`. Scores and the labels of each split are read on demand."""
    manifest = read_manifest(path)
    if manifest is None:
        problem = "has no run.json of mdabench's" if path.is_dir() else "is not a directory"
        raise MdabenchError(f"{path} {problem}. Make a run with `mdabench run DATASET --out DIR`.")
    if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise MdabenchError(
            f"{path} has format version {manifest['format_version']}, and this mdabench reads "
            f"versions up to {FORMAT_VERSION}. Upgrade mdabench."
        )
    try:
        return _read_files(open_directory(path), manifest)
    except (OSError, ValueError, KeyError, TypeError) as error:
        problem = f"{type(error).__name__}: {error}"
        raise MdabenchError(f"The run in {path} is damaged ({problem}).") from error


def _read_files(directory: OutputDirectory, manifest: dict[str, Any]) -> Run:
    def read_frame(name: str) -> pd.DataFrame:
        return pd.read_parquet(directory.get_path(name))

    def read_pairs(name: str) -> PairLabels:
        table = pq.read_table(directory.get_path(name))
        return PairLabels.from_table(table, manifest["label_sets"])

    splits = read_frame("splits.parquet")
    if manifest["format_version"] == 1:
        splits = splits.reindex(columns=splits.columns.union([*FIT_KEY, *_COSTS], sort=False))
        manifest = migration.migrate_manifest(directory.path, manifest, splits)
        metrics = migration.migrate_metrics(splits.drop(columns=_COSTS), manifest)
        intervals = migration.migrate_intervals(
            read_frame("bootstrap.parquet"), metrics, manifest["labels"]
        )
    else:
        metrics, intervals = read_frame("metrics.parquet"), read_frame("intervals.parquet")
    estimates: dict[str, dict[tuple[str, str], Estimate]] = {}
    for label, labels, metric, *values in intervals.itertuples(index=False):
        kind = migration.BootstrapEstimate if values[-1] == math.inf else Estimate
        estimates.setdefault(label, {})[labels, metric] = kind(*values)
    stored = manifest["stored_splits"]
    split_pairs = LazyMapping(
        {s: cache(partial(read_pairs, _name_pairs(s, stored))) for s in stored}
    )
    shape = split_pairs[stored[0]].training.shape
    return Run(
        RunInfo(**{f.name: manifest[f.name] for f in fields(RunInfo) if f.name in manifest}),
        split_pairs,
        {record["label"]: PredictorRecord(**record) for record in manifest["rows"]},
        splits[[*FIT_KEY, *_COSTS]],
        metrics,
        estimates,
        {
            label: {
                s: ScoreFile(directory.get_path(_name_scores(label, s, stored)), shape)
                for s in stored
            }
            for label in estimates
        },
        {name: read_frame(f"tables/{name}.parquet") for name in manifest["tables"]},
        {name: TableInfo(**info) for name, info in manifest["tables"].items()},
        directory.path,
    )


def write_run(run: Run, path: Path) -> None:
    """Write `run` to `path`, which the caller has locked. Unchanged score files are kept."""
    directory, stored = open_directory(path), list(run.split_pairs)
    intervals = pd.DataFrame(
        [
            (label, *key, *vars(estimate).values())
            for label, estimates in run.estimates.items()
            for key, estimate in estimates.items()
        ],
        columns=["predictor", "labels", "metric", *(field.name for field in fields(Estimate))],
    )
    frames = {"splits": run.splits, "metrics": run.metrics, "intervals": intervals}
    frames |= {f"tables/{name}": table for name, table in run.tables.items()}
    files: dict[str, Content] = {
        f"{name}.parquet": partial(frame.to_parquet, index=False) for name, frame in frames.items()
    }
    is_current = (read_manifest(path) or {}).get("revision") == run.info.revision
    for split in stored:
        name = _name_pairs(split, stored)
        files[name] = None if is_current else partial(_write_pairs, run, split)
        for label, by_split in run.score_files.items():
            name, source = _name_scores(label, split, stored), by_split[split]
            is_unchanged = name in directory.ledger and (
                is_current or source.location == directory.get_path(name)
            )
            files[name] = None if is_unchanged else partial(_write_scores, run.pairs, source)
    manifest = {
        "format_version": FORMAT_VERSION,
        **asdict(run.info),
        "stored_splits": stored,
        "label_sets": {
            name: vars(labels)
            | {p: int(getattr(labels, p).sum()) for p in ("positives", "candidates")}
            for name, labels in run.pairs.label_sets.items()
        },
        "rows": [asdict(record) for record in run.rows.values()],
        "tables": {name: asdict(run.table_info[name]) for name in run.tables},
    }
    files["run.json"] = (
        f"{json.dumps(manifest, indent=1, ensure_ascii=False, default=asdict)}\n".encode()
    )
    directory.replace_group("data", files, essential=True)
    write_exports(run, path)


def write_exports(run: Run, path: Path) -> None:
    """Write the text files of `run`, which mdabench never reads."""
    texts = {"leaderboard.csv": run.leaderboard.render("csv")}
    for name, table in run.tables.items():
        texts[f"{name}.csv"] = Table(table, simulated=run.info.simulated).render("csv")
    summaries = {name: build_table(run) for name, (build_table, _) in SUMMARIES.items()}
    texts |= {f"{name}.csv": table.render("csv") for name, table in summaries.items() if table}
    for record in run.rows.values():
        if record.output:
            texts[f"logs/{escape_file_name(record.label)}.txt"] = record.output
        if record.status in FAILED_STATUSES:
            texts[_name_error(record.label)] = f"{record.reason}\n\n{record.traceback}"
    files = {name: f"{text}\n".encode() for name, text in texts.items()}
    open_directory(path).replace_group("exports", files)


def _name_pairs(split: str, stored: list[str]) -> str:
    return (
        "pairs.parquet" if split == stored[0] else f"splits/{escape_file_name(split)}/pairs.parquet"
    )


def _name_scores(label: str, split: str, stored: list[str]) -> str:
    parent = _name_pairs(split, stored).removesuffix("pairs.parquet")
    return f"{parent}scores/{escape_file_name(label)}.parquet"


def _name_error(label: str) -> str:
    return f"errors/{escape_file_name(label)}.txt"


def _write_pairs(run: Run, split: str, path: Path) -> None:
    pq.write_table(run.split_pairs[split].to_table(run.info.labels), path)


def _write_scores(pairs: PairLabels, source: ScoreFile, path: Path) -> None:
    if isinstance(source.location, Path):
        shutil.copyfile(source.location, path)
    else:
        pq.write_table(
            pairs.build_score_table(truncate_scores(source.load_scores())),
            path,
            compression="zstd",
            compression_level=3,
            # In large pages, the equal rows of a score matrix are compressed together.
            max_rows_per_page=2**20,
            data_page_size=2**23,
            use_dictionary=["mirna", "disease"],
            use_byte_stream_split=["score"],
            write_statistics=False,
        )


def _list_written_files(path: Path, manifest: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the group and the name of each file that the run in `path` must have written."""
    stored = manifest.get("stored_splits", [""])
    yield from (
        ("data", name) for name in (*_DATA_FILES[:3], *(_name_pairs(s, stored) for s in stored))
    )
    is_format_1 = manifest["format_version"] == 1
    yield from (("data", name) for name in (["bootstrap.parquet"] if is_format_1 else _DATA_FILES))
    yield from [("exports", "leaderboard.csv"), ("report", "report.html")]
    for record in manifest.get("rows", ()):
        if record["status"] in SCORED_STATUSES:
            yield from (("data", _name_scores(record["label"], split, stored)) for split in stored)
        elif record["status"] in FAILED_STATUSES:
            yield "exports", _name_error(record["label"])
    for name in (
        migration.find_tables(path, manifest) if is_format_1 else manifest.get("tables", ())
    ):
        yield from [("data", f"tables/{name}.parquet"), ("exports", f"{name}.csv")]
    if (page := path / "report.html").is_file():
        links = re.findall(r'href="(figures/[^"/]+)"', page.read_text("utf-8", "replace"))
        yield from (("report", unquote(link)) for link in links)
