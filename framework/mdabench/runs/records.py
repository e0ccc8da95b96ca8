"""The metadata of a run and of its predictors. These fields are the format of run.json."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

#: In the order of the leaderboard.
STATUSES = ("ok", "unverified", "leaky", "failed", "timeout", "skipped")
SCORED_STATUSES, FAILED_STATUSES = STATUSES[:3], ("failed", "timeout")

RECONSTRUCTION = "reconstruction"
UNDECLARED = "release undeclared"
NOT_INDEPENDENT = "not independent"
WITHIN_DISEASE = "within disease"
#: Each mark that a predictor can carry, with its letter on the leaderboard and its meaning.
MARKS = {
    RECONSTRUCTION: ("r", "rebuilt from an incomplete description"),
    UNDECLARED: ("u", "it does not say which associations it was trained on"),
    NOT_INDEPENDENT: ("n", "it was developed on data that overlaps these labels"),
    WITHIN_DISEASE: ("w", "its scores compare only within one disease"),
}


@dataclass(frozen=True)
class PredictorRecord:
    """The identity and the status of one entry of a leaderboard."""

    #: The label on the leaderboard, such as "mdhgi[edge_weight=0.6]".
    label: str
    #: The predictor's own name, and its resolved parameters.
    predictor: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    status: str = "ok"
    reason: str = ""
    marks: Sequence[str] = ()
    category: str | None = None
    fidelity: str | None = None
    citation: str = ""
    trained_on: str | None = None
    #: Whether its scores were read from files.
    stored: bool = False
    inputs_read: Sequence[str] = ()
    audit: Sequence[str] = ()
    traceback: str = ""
    #: The text that selects it with -p; empty if that differs between splits.
    spec: str = ""
    #: Whether the user chose the label.
    labeled: bool = False
    #: The entries of `RunInfo.inputs` that it read.
    inputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: For a tuned grid, the spec that was selected for each split.
    tuning: Mapping[str, str] = field(default_factory=dict)
    threshold: float | None = None
    #: The end of what it printed.
    output: str = ""
    #: provider, version, code_digest; for a submission also submitter, code, date, self_reported.
    origin: Mapping[str, Any] = field(default_factory=dict)

    @property
    def has_scores(self) -> bool:
        return self.status in SCORED_STATUSES


@dataclass(frozen=True)
class RunInfo:
    """The data, protocol and environment of a run."""

    dataset: str
    simulated: bool
    protocol: str
    cross_validated: bool
    #: The metric and the label set that rank the leaderboard.
    metric: str
    labels: str
    #: Summed over the splits.
    positives: int
    #: The mean over the splits.
    candidates: int
    training_pairs: int
    splits: int
    mirna_similarity: str
    #: The label of the predictor that every other is compared with.
    reference: str | None
    seed: int
    seeds: int
    #: A digest of the grid, the known pairs and the splits.
    fingerprint: str
    #: Each a name and a year, or None.
    release: Mapping[str, Any] | None
    labels_release: Mapping[str, Any] | None
    checksums: Mapping[str, str]
    citations: Sequence[str]
    notes: Sequence[str]
    versions: Mapping[str, str]
    created: str
    #: Whether the run has a score for every candidate, and not only each fit's metrics.
    stores_score_matrices: bool = True
    #: Changes whenever the results in the run's directory change.
    revision: str = ""
    #: "jackknife", or "bootstrap" over diseases for results from format 1.
    interval_method: str = "jackknife"
    #: By input: its name, whether it is rebuilt for each split, source, trained_on and digest.
    inputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: A digest of the evidence and the annotations.
    evidence_digest: str = ""
    #: For "disease" and "mirna", the aliases of each name.
    aliases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        """One line that says what was ranked."""
        if self.cross_validated:
            return (
                f"{self.dataset}, {self.protocol}, {self.mirna_similarity}: "
                f"{self.positives:,} held-out pairs in {self.splits:,} splits"
            )
        return (
            f"{self.dataset}, labels '{self.labels}': "
            f"{self.positives:,} positives among {self.candidates:,} candidates"
        )


@dataclass(frozen=True)
class TableInfo:
    """The origin of a table that is stored with a run."""

    #: The analysis that computed it, and the table's name there.
    analysis: str
    key: str
    labels: str
    title: str = ""
    notes: Sequence[str] = ()


def describe_caveats(records: Iterable[PredictorRecord]) -> Iterator[str]:
    """Yield a sentence for each leak status or mark that affects the meaning of the scores."""
    labels_by_caveat: dict[str, list[str]] = {}
    for record in records:
        for caveat in {record.status, *record.marks} - {"ok", RECONSTRUCTION}:
            labels_by_caveat.setdefault(caveat, []).append(record.label)
    for caveat, labels in sorted(labels_by_caveat.items()):
        meaning = MARKS[caveat][1] if caveat in MARKS else "it may have seen the test pairs"
        yield f"{', '.join(labels)}: {caveat}; {meaning}."
