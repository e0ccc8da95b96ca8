"""Submitted entries of a suite, as predictors."""

from dataclasses import InitVar, dataclass
from pathlib import Path

import numpy as np

from mdabench.api.saving import load_run
from mdabench.api.selection import resolve_predictors
from mdabench.api.suite_file import Entry
from mdabench.data.training import TrainingData
from mdabench.exceptions import InputUnavailable, MdabenchError
from mdabench.predictor import AuditedScores, Predictor, StoredScores
from mdabench.registry import Registry
from mdabench.runs.run import Run
from mdabench.specs import split_source


@dataclass(eq=False)
class RunScores(StoredScores):
    """The scores in a submitted run. They are evaluated again, on the keeper's labels."""

    name: str
    run: InitVar[Run]
    trained_on: str | None = None
    citation: str = ""

    def __post_init__(self, run: Run) -> None:
        locations = (file.location for file in run.score_files[self.name].values())
        self._run, self.files = run, [path for path in locations if isinstance(path, Path)]

    def read(self, data: TrainingData, split: str | None = None) -> AuditedScores:
        record, split = self._run.rows[self.name], split or next(iter(self._run.split_pairs))
        pairs = self._run.split_pairs.get(split)
        if pairs is None or not np.array_equal(pairs.training, data.associations):
            raise InputUnavailable(f"the submitted run has no scores for the split '{split}'")
        reason = f"it is {record.status} in its own run: {record.reason}" * (record.status != "ok")
        return AuditedScores(self._run.get_scores(self.name, split), unverified=reason)


def resolve_entry(
    entry: Entry, planned: Run, task_names: list[str], registry: Registry, base: Path
) -> tuple[Predictor, Registry] | None:
    """Return the predictor of `entry` for a run, and its registry; None if it has none there."""
    if entry.run:
        runs = (load_run(base / path) for path in entry.run)
        run = next((run for run in runs if run.info.fingerprint == planned.info.fingerprint), None)
        return (_select_from_run(entry, run, registry), registry) if run else None
    if entry.scores:
        paths = entry.scores if isinstance(entry.scores, dict) else {task_names[0]: entry.scores}
        if (spec := next((paths[name] for name in task_names if name in paths), None)) is None:
            return None
        source, options = split_source(str(base / spec))
        declared = {"trained_on": entry.trained_on, "citation": entry.citation}
        options |= {key: value for key, value in declared.items() if value}
        return registry.create_score_reader(entry.name, source, options), registry
    if entry.plugin:
        registry = Registry([base / entry.plugin])
    provided = [n for n, p in registry.predictors.providers.items() if registry.is_requested(p)]
    predictors = resolve_predictors(registry, entry.predictor or provided)
    if len(predictors) != 1:
        raise MdabenchError(f"`predictor` must select one predictor; got {len(predictors)}.")
    return predictors[0], registry


def _select_from_run(entry: Entry, run: Run, registry: Registry) -> RunScores:
    own = [label for label in run.estimates if run.rows[label].predictor not in registry.predictors]
    if not entry.predictor and entry.name not in run.rows and len(own) != 1:
        raise MdabenchError(f"`predictor` must name one of: {', '.join(run.estimates)}.")
    record = run.get_scored_record(
        entry.predictor or (entry.name if entry.name in run.rows else own[0])
    )
    trained_on = record.trained_on or entry.trained_on
    return RunScores(record.label, run, trained_on, entry.citation or record.citation)
