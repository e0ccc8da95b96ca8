"""The leaderboard in sentences: findings, warnings and the definitions of terms."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from markupsafe import Markup

from mdabench.evaluation.intervals import SIGNIFICANCE
from mdabench.formatting import format_interval
from mdabench.report.content import format_names, format_sentence, join_phrases, join_sentences
from mdabench.report.view import RunView, get_interval_keys, get_metric_title
from mdabench.runs.records import MARKS, NOT_INDEPENDENT, UNDECLARED

#: A topic, and a sentence on it.
type Finding = tuple[str, str]

_WARNING_MARKS = (NOT_INDEPENDENT, UNDECLARED)
_METRIC_DEFINITIONS = {
    "auprc": "average precision over all candidates; a random order gets the share of positives",
    "auroc": "the probability that a positive outscores a negative; a random order gets 0.5",
    "local_auroc": "AUROC among the candidates of one disease, averaged over the positives",
    "macro_auprc": "AUPRC within each disease that has at least 5 positives, averaged over them",
    "precision_at_100": "the share of positives among the 100 highest scores",
    "mrr": "the reciprocal rank of a disease's first positive, averaged over the diseases",
    "accuracy": "the share of pairs classified correctly, by the predictor's declared threshold or "
    "else by calling as many pairs as there are positives",
    "f1": "the harmonic mean of precision and recall at that threshold",
    "mcc": "Matthews' correlation at that threshold; a random order gets 0",
}
DEGREE_DEFINITION = (
    "a pair's score is the number of its miRNA's known diseases times the number of its disease's "
    "known miRNAs, so it measures only how much each has been studied"
)


def list_findings(view: RunView) -> Iterator[Finding]:
    """Yield who leads, by what margin, and who beats the reference."""
    if view.ranked.empty:
        yield "No leader", "No predictor could be ranked. The reasons follow."
        return
    yield "Leader", _describe_leader(view)
    if len(view.ranked) > 1:
        yield "Margin", join_sentences(_describe_margins(view))
    if view.reference and len(view.ranked.drop(view.reference, errors="ignore")):
        yield "Baseline", _describe_baseline(view, view.reference)
    if len(view.ranked) > 1 and len(view.label_columns) > 1 and not view.samples_negatives:
        yield "Other labels", _describe_other_leaders(view)


def list_warnings(view: RunView) -> Iterator[Finding]:
    """Yield what a reader must know before trusting the leaderboard."""
    if view.info.interval_method == "bootstrap":
        text = "These intervals resample only diseases, so they are too narrow. Run it again."
        yield "Intervals", text
    if view.info.simulated:
        text = "The data is simulated. These results say nothing about real miRNAs or diseases."
        yield "Simulated", text
    groups = defaultdict(list)
    for label in view.records.index.difference(view.ranked.index, sort=False):
        record = view.run.rows[label]
        groups[record.status, record.reason.rstrip("."), record.has_scores].append(label)
    for (status, reason, has_scores), labels in groups.items():
        effect = " Shown, but not ranked." * has_scores
        yield (
            status.capitalize(),
            format_sentence("{}: {}.{}", format_names(labels), reason, effect),
        )
    for mark in _WARNING_MARKS:
        if labels := [label for label in view.ranked.index if mark in view.run.rows[label].marks]:
            yield (
                mark.capitalize(),
                format_sentence("{}: {}.", format_names(labels), MARKS[mark][1]),
            )
    for label, coverage in view.scored.loc[view.scored["coverage"] < 1, "coverage"].items():
        text = "{} scores {:.1%} of the candidates; the rest rank last."
        yield "Incomplete", format_sentence(text, format_names(str(label)), min(coverage, 0.999))


def describe_terms(view: RunView, metrics: Iterable[str]) -> Iterator[str]:
    """Yield the definitions of the reference, the verdicts, `metrics` and the marks."""
    if view.reference == "degree":
        yield f"degree is the baseline: {DEGREE_DEFINITION}."
    if view.has_values("gain"):
        yield (
            "Brackets hold 95% intervals. A verdict is better or worse where the paired difference "
            f"from {view.reference} has p below {SIGNIFICANCE} after Holm's correction for the "
            "number of predictors, so it can be unclear although the interval excludes 0. It "
            f"depends on how consistent the difference is, too.{_describe_inversion(view)}"
        )
    definitions = [
        f"{get_metric_title(metric)}: {_METRIC_DEFINITIONS[metric]}."
        for metric in metrics
        if metric in _METRIC_DEFINITIONS
    ]
    marks = [f"({MARKS[m][0]}) {m}: {MARKS[m][1]}." for m in view.get_marks(view.records.index)]
    yield from filter(None, map(" ".join, [definitions, marks]))


def _describe_inversion(view: RunView) -> str:
    """Explain a larger difference that is unclear beside a smaller one that is better."""
    unclear, better = (
        view.ranked.loc[view.ranked["verdict"] == verdict, "gain"]
        for verdict in ("unclear", "better")
    )
    if not unclear.max() > better.min():
        return ""
    return (
        f" Here {unclear.max():+.3f} ({unclear.idxmax()}) is unclear while {better.min():+.3f} "
        f"({better.idxmin()}) is better, because the first depends more on which diseases and "
        "miRNAs are in the data."
    )


def _describe_leader(view: RunView) -> Markup:
    ranked, info = view.ranked, view.info
    leaders = list(ranked.index[ranked["rank"].eq(1).fillna(False)]) or [ranked.index[0]]
    verb = "is the only ranked predictor" if len(ranked) == 1 else "leads"
    record = ranked.loc[leaders[0]]
    interval = format_interval(*map(record.get, get_interval_keys(view.metric)))
    prevalence = info.positives / info.splits / info.candidates
    chance = {"auprc": prevalence, "auroc": 0.5, "local_auroc": 0.5}.get(view.metric)
    text = format_sentence(
        "{} {}, with {} {}{}.",
        format_names(leaders),
        "share the lead" if len(leaders) > 1 else verb,
        view.metric_title,
        f"{record[view.metric]:.3f} {interval}".strip(),
        f", where chance is about {chance:.2g}" if chance else "",
    )
    unmarked = _list_unmarked(view)
    if set(leaders).isdisjoint(unmarked):
        marks = (f"“{mark}”" for mark in view.get_marks(leaders) if mark in _WARNING_MARKS)
        text += format_sentence(" That result is marked {}.", join_phrases(marks))
        for label in unmarked[:1]:
            template = " The best predictor without such a mark is {}, at {:.3f}."
            text += format_sentence(template, format_names(label), ranked[view.metric][label])
    return text


def _list_unmarked(view: RunView) -> list[str]:
    rows = view.run.rows
    return [
        label for label in view.ranked.index if set(rows[label].marks).isdisjoint(_WARNING_MARKS)
    ]


def _describe_margins(view: RunView) -> Iterator[Markup]:
    """Describe the margin of the leader, and that of the best unmarked predictor."""
    ranked = list(view.ranked.index)
    for leader in dict.fromkeys([ranked[0], *_list_unmarked(view)[:1]]):
        verdicts = view.run.compare_predictors(leader)["verdict"]
        below = ranked[ranked.index(leader) + 1 :]
        if below and verdicts[below].eq("too few").all():
            yield Markup("The test pairs are too few to tell any two predictors apart.")
            return
        if close := [label for label in below if verdicts[label] != "worse"]:
            template = "{} cannot be told apart from {}."
            yield format_sentence(template, format_names(close), format_names(leader))
        elif below:
            template = "{} is ahead of every predictor below it by more than sampling error."
            yield format_sentence(template, format_names(leader))


def _describe_baseline(view: RunView, reference: str) -> Markup:
    verdicts = view.ranked["verdict"]
    better = list(verdicts.index[verdicts == "better"])
    text = format_sentence(
        "{} {} {}, the baseline{} ({:.3f}).",
        format_names(better) if better else "No predictor",
        "beat" if len(better) > 1 else "beats",
        format_names(reference),
        " that only counts known associations" * (reference == "degree"),
        view.records[view.metric][reference],
    )
    counts = verdicts.value_counts()
    phrases = {
        "unclear": "cannot be told apart from it",
        "too few": "cannot be compared on so few test pairs",
        "worse": "is worse" if counts.get("worse") == 1 else "are worse",
    }
    others = [f"{counts[verdict]} {phrases[verdict]}" for verdict in phrases if verdict in counts]
    return text + format_sentence(" Of the others, {}.", join_phrases(others)) if others else text


def _describe_other_leaders(view: RunView) -> Markup:
    phrases = []
    for name, column in list(view.label_columns.items())[1:]:
        values = view.ranked[column]
        leaders = format_names(values.index[values == values.max()])
        phrases.append(format_sentence("{} on “{}” ({:.3f})", leaders, name, values.max()))
    return format_sentence("The highest AUPRC is that of {}.", join_phrases(phrases))
