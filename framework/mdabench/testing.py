"""Conformance checks for predictors, and the simulated data on which they run."""

import contextlib
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mdabench.arrays import Mask, Matrix
from mdabench.data.annotations import Annotations, LncrnaLinks, MirnaRecord
from mdabench.data.training import TrainingData
from mdabench.exceptions import MdabenchError, build_unknown_name_error, format_option
from mdabench.execution import ExecutionConfig, Task, TaskResult, execute_tasks, validate_scores
from mdabench.execution.fitting import IsolatedData, isolate_globals
from mdabench.execution.task import InvalidScoresError, NonFiniteScoresError
from mdabench.plugin_files import serialize
from mdabench.predictor import Predictor, StoredScores
from mdabench.similarity import Similarity
from mdabench.specs import format_spec
from mdabench.tables import Column, Table
lazy from mdabench.api.resolution import training_data
lazy from mdabench.api.selection import PredictorChoice, resolve_predictors
lazy from mdabench.execution import keys
lazy from mdabench.progress import track_progress
lazy from mdabench.registry import Plugins, as_registry

__all__ = ["CheckReport", "assert_conforms", "check", "sample_data"]

#: Rounding error as a fraction of the range of the scores. It allows for single precision.
TOLERANCE = 1e-4
#: How many times more than a new seed a new row order may change stochastic scores.
NOISE_FACTOR = 3
#: If one of these checks fails, there are no scores for the later ones.
_PREREQUISITES = ("shape", "finite")
_STATE_MESSAGE = (
    "an earlier fit on other pairs changes the scores; do not store results in a global, "
    "a class or instance attribute, or a function cache"
)
_GROUP_COUNT = 5
#: As in real data, one item in this many has no similarity, sequence, family or cluster.
_UNANNOTATED_STEP = 8


@dataclass(frozen=True, eq=False, repr=False)
class CheckReport(Table):
    """The results of `check`.

    Attributes:
        table: One record per predictor and check, with the columns predictor, check, status
            (passed, failed, waived or skipped), detail and traceback.
    """

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return not (self.table["status"] == "failed").any()

    @property
    def traceback(self) -> str:
        """The traceback of the first check in which a predictor raised or crashed, or ""."""
        return next(filter(None, self.table["traceback"]), "")


def check(
    predictor: PredictorChoice | Iterable[PredictorChoice],
    plugins: Plugins = (),
    *,
    dataset: Any = None,
    timeout: float | str | None = None,
) -> CheckReport:
    """Run the conformance checks in a worker process, as a benchmark would run the predictor.

    Args:
        predictor: A name, class or instance, or several of them.
        plugins: Plugin files or modules to load in addition to the installed ones.
        dataset: A dataset for a predictor that needs real names. Default: `sample_data()`.
        timeout: Limit for each check, which is up to four fits, in seconds or as text ("10m").

    Returns:
        The status of each check, with a note for each predictor that will not be cached.

    Raises:
        MdabenchError: If a predictor is unknown, is a score file, or waives an unknown check.
    """
    registry, config = as_registry(plugins), ExecutionConfig(1, timeout, cache=False)
    predictors = resolve_predictors(registry, predictor)
    data = sample_data() if dataset is None else training_data(dataset, plugins=registry)
    for each in predictors:
        _require_checkable(each)
    record_count = len(predictors) * len(CHECKS)
    records = list(track_progress(_run_checks(predictors, data, config), record_count, "Checking"))
    table = pd.DataFrame(records, columns=["predictor", "check", "status", "detail", "traceback"])
    title = f"Checks on {len(data.mirnas)} miRNAs x {len(data.diseases)} diseases"
    return CheckReport(
        table,
        title,
        list(_generate_cache_notes(predictors)),
        columns=[Column(name) for name in table.columns[:-1]],
        styles=["bold red" if status == "failed" else "" for status in table["status"]],
    )


def assert_conforms(
    predictor: PredictorChoice | Iterable[PredictorChoice], plugins: Plugins = (), **options: Any
) -> None:
    """Assert that a predictor passes `check`.

    Args:
        predictor: A name, class or instance, or several of them.
        plugins: Plugin files or modules to load in addition to the installed ones.
        **options: `dataset` and `timeout`, as in `check`.

    Raises:
        AssertionError: If a check fails. The message lists the failures.
    """
    __tracebackhide__ = True
    if not (report := check(predictor, plugins, **options)).passed:
        failed = report.table[report.table["status"] == "failed"]
        lines = failed["predictor"] + " fails " + failed["check"] + ": " + failed["detail"]
        raise AssertionError("\n".join([*lines, report.traceback]).rstrip())


def sample_data(mirnas: int = 48, diseases: int = 36, seed: int = 0) -> TrainingData:
    """Simulate small training data that has every optional input.

    Similar miRNAs share diseases, and every row and column has an association.

    Args:
        mirnas: Number of miRNAs.
        diseases: Number of diseases.
        seed: Seed of the simulation, and the value of the result's `seed`.

    Returns:
        Data that can be passed to `predict`.
    """
    rng = np.random.default_rng(seed)
    mirna_traits = rng.dirichlet([0.3] * _GROUP_COUNT, mirnas)
    disease_traits = rng.dirichlet([0.3] * _GROUP_COUNT, diseases)
    popularity = np.outer(rng.lognormal(0, 0.6, mirnas), rng.lognormal(0, 0.6, diseases))
    pairs = rng.random((mirnas, diseases)) < 0.6 * popularity * (mirna_traits @ disease_traits.T)
    pairs[np.arange(mirnas), rng.integers(diseases, size=mirnas)] = True
    pairs[rng.integers(mirnas, size=diseases), np.arange(diseases)] = True
    mirna_names = tuple(f"sample-mir-{number + 1}" for number in range(mirnas))
    disease_names = tuple(f"Sample Disease {number + 1}" for number in range(diseases))
    records = _simulate_records(mirna_traits.argmax(axis=1).tolist(), rng)
    evidence = _simulate_evidence(pairs, mirna_names, disease_names, rng)
    annotations = Annotations(
        disease_similarities=tuple(_simulate_similarity(disease_traits, n) for n in (2, 4)),
        mirna_records=records,
        lncrna_links=LncrnaLinks(
            _simulate_lncrna_links(mirna_names, mirna_traits, rng),
            _simulate_lncrna_links(disease_names, disease_traits, rng),
        ),
        scope_notes={
            name: f"A simulated disease of organ{first} and organ{second}."
            for name, (*_, second, first) in zip(
                disease_names, disease_traits.argsort(), strict=True
            )
        },
    )
    similarity = _simulate_similarity(mirna_traits, 3)
    return TrainingData(mirna_names, disease_names, pairs, evidence, annotations, similarity, seed)


def _check_shape(predictor: Predictor, data: TrainingData) -> None:
    with contextlib.suppress(NonFiniteScoresError):
        _fit(predictor, data)


def _check_finite(predictor: Predictor, data: TrainingData) -> Matrix:
    return _fit(predictor, data)


def _check_determinism(predictor: Predictor, data: TrainingData) -> None:
    scores = _fit(predictor, data)
    if not np.array_equal(scores, _fit(predictor, data)):
        raise InvalidScoresError("two fits with one seed differ; draw from data.rng or data.seed")
    if not predictor.stochastic and _compare(scores, _fit(predictor, data, 1)).max() > TOLERANCE:
        raise InvalidScoresError("the scores depend on the seed; declare stochastic = True")


def _check_clean_state(predictor: Predictor, data: TrainingData) -> Matrix:
    """Return the scores after a fit on other pairs, for comparison with those of `finite`."""
    other_data = data.without(np.flatnonzero(data.associations)[::3])
    with isolate_globals(0), contextlib.suppress(Exception):
        predictor.predict(_WritableData.from_data(other_data, 0))
    with isolate_globals(0):
        return predictor.predict(_WritableData.from_data(data, 0))


def _check_untouched_input(predictor: Predictor, data: TrainingData) -> None:
    writable = _WritableData.from_data(data, 0)
    predictor.predict(writable)
    for name, copy in writable._copies.items():
        if not np.array_equal(copy, getattr(writable._original, name), equal_nan=True):
            raise InvalidScoresError(f"it wrote into data.{name}, which is read-only; use .copy()")


def _check_empty_rows_and_columns(predictor: Predictor, data: TrainingData) -> None:
    removed = np.zeros(data.associations.shape, dtype=bool)
    removed[:2] = removed[-1] = removed[:, :2] = removed[:, -1] = True
    try:
        _fit(predictor, data.without(np.flatnonzero(removed & (data.associations > 0))))
    except NonFiniteScoresError as error:
        advice = "does it divide by a degree of 0? See mdabench.ratio"
        raise InvalidScoresError(f"{error}; {advice}") from error


def _check_row_order(predictor: Predictor, data: TrainingData) -> None:
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(len(data.mirnas)), rng.permutation(len(data.diseases))
    scores = _fit(predictor, data)
    change = _compare(scores[np.ix_(rows, columns)], _fit(predictor, data.reorder(rows, columns)))
    if predictor.stochastic:
        noise = max(_compare(scores, _fit(predictor, data, seed)).mean() for seed in (1, 2))
        if change.mean() <= NOISE_FACTOR * noise:
            return
    if change.max() > TOLERANCE:
        raise InvalidScoresError(
            f"reordering the miRNAs and diseases changes a score by {change.max():.2%} of their "
            "range; are ties broken by position?"
        )


#: Each check raises an exception if the predictor fails it.
CHECKS: dict[str, Callable[[Predictor, TrainingData], Matrix | None]] = {
    "shape": _check_shape,
    "finite": _check_finite,
    "determinism": _check_determinism,
    "clean-state": _check_clean_state,
    "untouched-input": _check_untouched_input,
    "empty-rows-and-columns": _check_empty_rows_and_columns,
    "row-order": _check_row_order,
}


class _WritableData(IsolatedData):
    """Data that a predictor can modify, so that a check can name the modified input."""

    _is_writable = True


@dataclass(frozen=True)
class _Probe(Predictor):
    """An adapter that runs one check as a task, and so in a process of its own."""

    name = "probe"
    predictor: Predictor
    check_name: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "requires", self.predictor.requires)

    def predict(self, data: TrainingData) -> Matrix:
        scores = CHECKS[self.check_name](self.predictor, data)
        return data.associations if scores is None else scores


def _run_checks(
    predictors: Sequence[Predictor], data: TrainingData, config: ExecutionConfig
) -> Iterator[tuple[str, ...]]:
    """Yield the predictor, name, status, detail and traceback of each check, in order."""
    probes = [_Probe(predictor, name) for predictor in predictors for name in CHECKS]
    while probes:
        tasks = [Task(probe, np.empty(0, dtype=int), 0) for probe in probes]
        results: dict[str, TaskResult] = {}
        with contextlib.closing(execute_tasks(data, tasks, config)) as completed:
            for _, result in completed:
                probe = probes.pop(0)
                label, name = format_spec(probe.predictor), probe.check_name
                results[name] = result
                yield label, name, *_describe_result(probe, results)
                if name in _PREREQUISITES and result.status != "ok":
                    for _ in range(len(CHECKS) - _PREREQUISITES.index(name) - 1):
                        yield label, probes.pop(0).check_name, "skipped", "", ""
                    break


def _describe_result(probe: _Probe, results: dict[str, TaskResult]) -> tuple[str, str, str]:
    """Return the status, detail and traceback of a check, given the results up to it."""
    result = results[probe.check_name]
    if probe.check_name == "clean-state" and result.values is not None:
        baseline = results["finite"].values
        if baseline is None or results["determinism"].status != "ok":
            return "skipped", "", ""
        if _compare(baseline, result.values).max() > TOLERANCE:
            result = TaskResult("failed", reason=_STATE_MESSAGE)
    if result.status == "ok":
        return "passed", "", ""
    if waiver := probe.predictor.waived_checks.get(probe.check_name):
        return "waived", waiver, ""
    if result.status == "skipped":
        return "failed", f"{result.reason}; pass a suitable {format_option('dataset')}", ""
    return "failed", result.reason, result.traceback


def _require_checkable(predictor: Predictor) -> None:
    if not isinstance(getattr(predictor, "name", None), str):
        raise MdabenchError(f'{type(predictor).__name__} needs a class attribute name = "...".')
    if isinstance(predictor, StoredScores):
        raise MdabenchError(
            f"'{predictor.name}' is a score file, which cannot be refitted for the checks. "
            "`mdabench run` audits it."
        )
    if unknown := set(predictor.waived_checks) - CHECKS.keys():
        raise build_unknown_name_error("waived check", min(unknown), CHECKS)


def _generate_cache_notes(predictors: Iterable[Predictor]) -> Iterator[str]:
    for predictor in predictors:
        try:
            keys.hash_value(predictor)
        except keys.UncacheableError as reason:
            yield f"{format_spec(predictor)} will not be cached: {reason}."


def _fit(predictor: Predictor, data: TrainingData, seed: int = 0) -> Matrix:
    """Fit a copy of `predictor` with seeded global generators, as a run does."""
    with isolate_globals(seed):
        copy = pickle.loads(serialize(predictor)[0])
        return validate_scores(copy.predict(_WritableData.from_data(data, seed)), data).copy()


def _compare(first: Matrix, second: Matrix) -> Matrix:
    """Return the absolute differences as fractions of the range of `first`."""
    return np.abs(first - second) / (np.ptp(first) or np.abs(first).max() or 1.0)


def _simulate_similarity(traits: Matrix, sharpness: float) -> Similarity:
    values = np.exp(-sharpness * np.linalg.norm(traits[:, None] - traits, axis=2))
    values[::_UNANNOTATED_STEP] = values[:, ::_UNANNOTATED_STEP] = np.nan
    return Similarity.of(values)


def _simulate_records(groups: Sequence[int], rng: np.random.Generator) -> tuple[MirnaRecord, ...]:
    def draw_bases(count: int) -> str:
        return "".join(rng.choice(list("ACGU"), count))

    seeds = [draw_bases(8) for _ in range(_GROUP_COUNT)]
    return tuple(
        MirnaRecord(seeds[group] + draw_bases(14), f"family-{group}", f"cluster-{index // 3}")
        if index % _UNANNOTATED_STEP
        else MirnaRecord()
        for index, group in enumerate(groups)
    )


def _simulate_lncrna_links(
    names: Sequence[str], traits: Matrix, rng: np.random.Generator
) -> dict[str, list[str]]:
    links = rng.random((len(names), 2 * _GROUP_COUNT)) < np.tile(traits, 2)
    return {
        name: [f"sample-lnc-{index + 1}" for index in np.flatnonzero(row)]
        for name, row in zip(names, links, strict=True)
        if row.any()
    }


def _simulate_evidence(
    associations: Mask, mirnas: Sequence[str], diseases: Sequence[str], rng: np.random.Generator
) -> pd.DataFrame:
    pairs = np.argwhere(associations)
    rows, columns = pairs.repeat(rng.geometric(0.6, len(pairs)), axis=0).T
    dates = rng.integers(len(rows), size=len(rows)) / len(rows)
    return pd.DataFrame(
        {
            "mirna": np.array(mirnas)[rows],
            "disease": np.array(diseases)[columns],
            "pmid": (18.2e6 + 8.5e6 * dates).astype(int),
            "year": (2008 + 8 * dates).astype(int),
            "causal": rng.random(len(rows)) < 0.3,
            "category": rng.choice(["circulation", "genetics", "target", "tissue"], len(rows)),
            "description": "A simulated report.",
        }
    )
