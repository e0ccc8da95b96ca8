"""Tasks, their configuration and results, and the validation of what `predict` returns."""

import numbers
import os
import re
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from mdabench.arrays import Indices, Matrix
from mdabench.data.training import TrainingData
from mdabench.exceptions import InputUnavailable, MdabenchError, format_option
from mdabench.predictor import Predictor

#: Maps (scores, associations, test_indices) to the values that the metrics need.
type ScoreReducer = Callable[[Matrix, Matrix, Indices], Matrix]

MAX_JOBS = 1024
MAX_TIMEOUT_DAYS = 40
MAX_REASON_LENGTH = 400
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_DURATION = (
    r"(\d+\.?\d*|\.\d+)\s*(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
)


class InvalidScoresError(MdabenchError):
    """A violation of the predictor contract, reported without a traceback."""


class NonFiniteScoresError(InvalidScoresError):
    """Scores that contain NaN or infinity."""


@dataclass(frozen=True)
class ExecutionConfig:
    """Where and how tasks run.

    Attributes:
        jobs: Number of concurrent tasks. None means all usable cores, or the whole cluster.
        timeout: Limit for each fit, in seconds or as text such as "10m". None means no limit.
        scheduler: Address of a Dask scheduler, or a Dask cluster object, whose TLS credentials
            are then used. None means local worker processes.
        cache: Whether to read and write the result cache.
        verbose: Whether to copy what predictors print to standard error.
    """

    jobs: int | None = None
    timeout: float | str | None = None
    scheduler: Any = None
    cache: bool = True
    verbose: bool = False

    def __post_init__(self) -> None:
        jobs: object = 1 if self.jobs is None else self.jobs
        if not (isinstance(jobs, numbers.Integral) and 1 <= int(jobs) <= MAX_JOBS):
            raise MdabenchError(
                f"{format_option('jobs')} must be an integer from 1 to {MAX_JOBS}; got {jobs!r}. "
                "Omit it to use all cores."
            )
        if self.timeout is not None:
            parse_duration(self.timeout, format_option("timeout"))
        is_cluster = hasattr(self.scheduler, "scheduler_address")
        if not (self.scheduler is None or is_cluster or _is_address(self.scheduler)):
            raise MdabenchError(
                f"{format_option('scheduler')} must be the address that `dask scheduler` prints, "
                f"such as tcp://HOST:8786; got {self.scheduler!r}."
            )

    @property
    def timeout_seconds(self) -> float | None:
        """`timeout` as a number."""
        return None if self.timeout is None else parse_duration(self.timeout, "timeout")


@dataclass(frozen=True, eq=False)
class Task:
    """One fit of one predictor on one split.

    Attributes:
        predictor: The configured predictor.
        test_indices: Flat indices of the associations that the split removes from training.
        seed: Value of `data.seed`, which also seeds `random` and `numpy.random`.
        reducer: Picklable callable that the worker applies to the scores, so that the whole
            matrix is neither transferred nor cached.
    """

    predictor: Predictor
    test_indices: Indices
    seed: int
    reducer: ScoreReducer | None = None


@dataclass(frozen=True, eq=False)
class TaskResult:
    """The result of a task.

    Attributes:
        status: How the task ended.
        values: The scores, or the reducer's return value. None unless `status` is "ok".
        seconds: Wall time of `predict`.
        peak_mb: Peak resident memory that `predict` and its subprocesses added to the worker's.
        cached: Whether the result was loaded from the cache.
        inputs_read: Names of the inputs that the predictor read, for the leak rule.
        reason: One line that explains a status other than "ok".
        traceback: Traceback and last output of a failed fit.
        output: The last 100 kB that the fit wrote to standard output and standard error.
        dependencies: State of each file and library that the worker used, for the cache.
    """

    status: Literal["ok", "skipped", "failed", "timeout"]
    values: Matrix | None = None
    seconds: float = float("nan")
    peak_mb: float = float("nan")
    cached: bool = False
    inputs_read: frozenset[str] = frozenset()
    reason: str = ""
    traceback: str = ""
    output: str = ""
    dependencies: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def from_exception(cls, error: BaseException, prefix: str = "") -> Self:
        """Create the result of a task that raised `error`, with `prefix` before its reason."""
        message = " ".join(str(error).split())[:MAX_REASON_LENGTH]
        if isinstance(error, InputUnavailable):
            return cls("skipped", reason=message)
        if isinstance(error, SystemExit):
            message = f"called sys.exit({message})"
        elif not isinstance(error, MdabenchError):
            message = f"{type(error).__name__}: {message}".removesuffix(": ")
        lines = [] if isinstance(error, InvalidScoresError) else traceback.format_exception(error)
        return cls("failed", reason=prefix + message, traceback="".join(lines))


def count_usable_cores() -> int:
    """Count the cores that this process may use, which a batch system may restrict."""
    return os.process_cpu_count() or 1


def parse_duration(duration: float | str, name: str) -> float:
    """Convert a number of seconds, or text such as "1h30m", to seconds.

    Raises:
        MdabenchError: If `duration` is malformed or out of range. The message refers to `name`.
    """
    text = str(duration).strip().lower()
    if re.fullmatch(f"(?:{_DURATION})+", text):
        seconds = sum(float(n) * _UNIT_SECONDS[unit[0]] for n, unit in re.findall(_DURATION, text))
    else:
        seconds = float(text) if re.fullmatch(r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text) else 0
    if not 0 < seconds <= MAX_TIMEOUT_DAYS * _UNIT_SECONDS["d"]:
        raise MdabenchError(
            f"{name} must be a duration such as 90s, 10m or 1h30m, above 0 and at most "
            f"{MAX_TIMEOUT_DAYS} days; got {duration!r}."
        )
    return seconds


def validate_scores(returned: Any, data: TrainingData) -> Matrix:
    """Convert the return value of `predict` to a finite matrix in the order of `data`.

    Args:
        returned: A dense, sparse or masked array, or a labeled DataFrame in either orientation.
        data: The training data that `predict` received.

    Returns:
        A float64 array of miRNAs x diseases.

    Raises:
        InvalidScoresError: If the type, shape or labels are wrong, or a score is not finite.
    """
    scores, expected = _convert_to_array(returned, data), (len(data.mirnas), len(data.diseases))
    if scores.shape != expected:
        advice = "; transpose them" if scores.shape == expected[::-1] else ""
        raise InvalidScoresError(
            f"the scores have the shape {scores.shape}, not miRNAs x diseases, {expected}{advice}"
        )
    if not (finite := np.isfinite(scores)).all():
        row, column = np.argwhere(~finite)[0]
        raise NonFiniteScoresError(
            f"{(~finite).sum():,} of {finite.size:,} scores are NaN or infinite, the first for "
            f"{data.mirnas[row]} and {data.diseases[column]}"
        )
    return scores


def _convert_to_array(returned: Any, data: TrainingData) -> Matrix:
    if hasattr(returned, "reindex") and hasattr(returned, "columns"):
        if returned.columns.isin(data.mirnas).sum() > returned.index.isin(data.mirnas).sum():
            returned = returned.T
        _require_labels(returned.index, data.mirnas, "miRNAs")
        _require_labels(returned.columns, data.diseases, "diseases")
        returned = returned.loc[list(data.mirnas), list(data.diseases)].astype(float)
    elif hasattr(returned, "toarray"):
        returned = returned.toarray()
    elif hasattr(returned, "mask") and hasattr(returned, "filled"):
        returned = returned.astype(float).filled(np.nan)
    array = np.asarray(returned)
    if array.dtype.kind not in "biuf":
        type_name = array.dtype.name if array.ndim else type(returned).__name__
        raise InvalidScoresError(
            f"predict returned {type_name}, not an array or a DataFrame of real numbers"
        )
    return np.asarray(array, dtype=float, order="C")


def _require_labels(labels: Any, names: Sequence[str], kind: str) -> None:
    present = set(labels)
    if missing := [name for name in names if name not in present]:
        raise InvalidScoresError(
            f"the DataFrame lacks {len(missing):,} of the {len(names):,} {kind}, such as "
            f"'{missing[0]}'; label it with data.mirnas and data.diseases, or return an array"
        )
    if len(duplicates := labels[labels.duplicated() & labels.isin(names)]):
        raise InvalidScoresError(f"the DataFrame names '{duplicates[0]}' twice")


def _is_address(text: object) -> bool:
    match = isinstance(text, str) and re.fullmatch(r"(?:(?:tcp|tls)://)?[^\s/]+:(\d+)", text)
    return bool(match and 0 < int(match[1]) < 2**16)
