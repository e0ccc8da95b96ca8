"""The static site of a leaderboard over several tasks."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote, urlencode

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mdabench.evaluation.intervals import SIGNIFICANCE
from mdabench.exceptions import MdabenchError
from mdabench.formatting import format_count, format_number, format_p_value
from mdabench.report import findings, provenance
from mdabench.report.content import Plot, Section, format_names, format_sentence, join_sentences
from mdabench.report.figures import Header
from mdabench.report.html import (
    assign_section_ids,
    list_section_findings,
    pause_garbage_collection,
    render_page,
    render_plots,
)
from mdabench.report.plots import plot_critical_difference
from mdabench.report.sections import build_leaderboard_section
from mdabench.report.view import SELF_REPORTED, RunView, get_metric_title
from mdabench.runs.records import MARKS, PredictorRecord
from mdabench.runs.run import Run
from mdabench.tables import Cell, Column, Table

_ORIGIN_HEADINGS = {
    "provider": "Provider",
    "version": "Version",
    "code_digest": "Code digest",
    "submitter": "Submitter",
    "code": "Code",
    "date": "Submitted on",
}
_WEB_URL = re.compile(r"https?://[^\s/<>\"\\][^\s<>\"]*", re.IGNORECASE)
_DOI = re.compile(r"\b10\.\d{4,9}/\S*[^\s.,;)]")


@dataclass(frozen=True)
class _TaskColumn(Column):
    """A task's metric, followed by the difference from the reference or by the status."""

    def format_cell(self, record: Mapping[Any, Any]) -> Cell:
        gain = format_number(record[f"{self.key}_gain"], "+.3f")
        comparison = f"{gain} {record[f'{self.key}_verdict']}".strip()
        return super().format_cell(record)._replace(interval=comparison)


class _CompactTaskColumn(Column):
    """A task's value, with a sign for its verdict; in parentheses if it is not ranked."""

    def format_cell(self, record: Mapping[Any, Any]) -> Cell:
        cell, verdict = super().format_cell(record), record[f"{self.key}_verdict"]
        if verdict in ("leaky", "unverified"):
            return Cell(f"({cell.text})", cell.value)
        sign = {"better": " +", "worse": " -", "": ""}.get(verdict, " ?")
        return Cell(cell.text + sign if cell.text else verdict, cell.value)


@pause_garbage_collection()
def render_site(tasks: Mapping[str, Run], sections: Sequence[Section] = ()) -> dict[str, bytes]:
    """Render a leaderboard site. It reads no score matrix, and holds no pair of the data.

    Args:
        tasks: A run for each task, by the task's name. Equal labels denote one method.
        sections: Further sections of index.html. Their findings go to its top.

    Returns:
        The content of each file by relative path: index.html, summary.csv, overall.csv,
        overall.tex, tasks/NAME.html, .csv and .tex, methods/NAME.html, and the figures.

    Raises:
        MdabenchError: If `tasks` is empty.
    """
    if not tasks:
        raise MdabenchError("A leaderboard site needs at least one task; got none.")
    views = {name: RunView(run) for name, run in tasks.items()}
    results = summarize_tasks(views)
    simulated = bool(results["simulated"].any())
    links = {
        "predictor": {label: f"methods/{_name_file(label)}.html" for label in results["predictor"]},
        "task": {name: f"tasks/{_name_file(name)}.html" for name in tasks},
    }
    overall = _build_overall_table(views, results)
    method_count = format_count(len(overall.table), "method")
    index_sections = assign_section_ids(
        [*_build_index_sections(views, results, overall), *sections]
    )
    files, images = render_plots(index_sections, "figures/")
    files |= _render_exports("overall", overall) | {
        "summary.csv": f"{Table(results).render('csv')}\n".encode(),
        # GitHub Pages then serves the files as they are.
        ".nojekyll": b"",
        "index.html": render_page(
            "site.html",
            title="miRNA-disease predictors",
            summary=f"{method_count} on {format_count(len(tasks), 'task')}",
            root="",
            simulated=simulated,
            findings=list_section_findings(index_sections),
            sections=index_sections,
            images=images,
            links=links,
            downloads=["summary.csv", "overall.csv", "overall.tex"],
        ),
    }
    links = {key: {k: f"../{path}" for k, path in paths.items()} for key, paths in links.items()}
    for name, view in views.items():
        files |= _render_task(name, view, links)
    for label, records in results.groupby("predictor", sort=False):
        page = _render_method(str(label), records, views, links)
        files[f"methods/{_name_file(str(label))}.html"] = page
    return files


def build_overall_table(tasks: Mapping[str, Run]) -> Table:
    """Build the table of methods by tasks, in the order of their mean ranks.

    Args:
        tasks: A run for each task, by the task's name.

    Returns:
        The table of overall.csv, with cells that are narrow enough for a terminal.
    """
    views = {name: RunView(run) for name, run in tasks.items()}
    return _build_overall_table(views, summarize_tasks(views), is_compact=True)


def summarize_tasks(views: Mapping[str, RunView]) -> pd.DataFrame:
    """Return a record for each method and task, in the overall order, with its ranks.

    A missing or unranked result shares the last ranks of its task, so that it never helps. A
    method that no task ranks has no overall rank.
    """
    labels = sorted({*view.records.index for view in views.values()})
    frames = []
    for name, view in views.items():
        info, records = view.info, view.records.reindex(labels).drop(columns="predictor")
        task = {"task": name, "dataset": info.dataset, "protocol": info.protocol}
        task |= {"labels": info.labels, "metric": info.metric}
        values = records.reindex(columns=view.estimate_columns)
        origins = {label: dict(record.origin) for label, record in view.run.rows.items()}
        parts = [
            pd.DataFrame({"predictor": labels, **task}, labels),
            values.set_axis(["value", "low", "high"], axis=1),
            records.assign(status=records["status"].fillna("missing"), simulated=info.simulated),
            pd.DataFrame(
                list(origins.values()), list(origins), [*_ORIGIN_HEADINGS, "self_reported"]
            ),
        ]
        frames.append(pd.concat(parts, axis=1))
    results = pd.concat(frames, ignore_index=True)
    results["self_reported"] = results["self_reported"].eq(True)
    ranked = results["value"].where(results["status"] == "ok")
    competes = ranked.notna().groupby(results["predictor"]).transform("any")
    by_task = ranked[competes].groupby(results["task"])
    results["task_rank"] = by_task.rank(ascending=False, na_option="bottom")
    means = results.groupby("predictor")["task_rank"].mean()
    results["mean_rank"] = results["predictor"].map(means)
    results["overall_rank"] = results["predictor"].map(means.rank(method="min")).astype("Int64")
    return results.sort_values(["mean_rank", "predictor"], kind="stable", ignore_index=True)


def compute_critical_difference(method_count: int, task_count: int) -> float:
    """Return the least difference of mean ranks that Nemenyi's test finds significant."""
    # The distribution of the range of normal variates. Importing scipy.stats would take longer.
    z, ranges = np.linspace(-8, 8, 321), np.linspace(2, 9, 701)[:, None]
    densities = np.exp(-(z**2) / 2) * (ndtr(z) - ndtr(z - ranges)) ** (method_count - 1)
    probabilities = method_count * np.trapezoid(densities, z) / np.sqrt(2 * np.pi)
    quantile = np.interp(1 - SIGNIFICANCE, probabilities, ranges.ravel())
    return float(quantile * np.sqrt(method_count * (method_count + 1) / (12 * task_count)))


def _build_overall_table(
    views: Mapping[str, RunView], results: pd.DataFrame, is_compact: bool = False
) -> Table:
    groups = results.groupby("predictor", sort=False)
    table = groups[["overall_rank", "mean_rank"]].max()
    table["origin"] = np.where(groups["self_reported"].any(), SELF_REPORTED, "rerun")
    table["marks"] = [
        "".join(
            MARKS[m][0] for m in MARKS if any(m in v.get_marks([label]) for v in views.values())
        )
        for label in table.index
    ]
    columns = [
        Column("#", "overall_rank"),
        Column("Method", "predictor"),
        Column("Mean rank", "mean_rank", ".2f"),
    ]
    for name, view in views.items():
        records, key = results[results["task"] == name].set_index("predictor"), f"task:{name}"
        is_ranked = records["status"] == "ok"
        table[key], table[f"{key}_gain"] = records["value"], records["gain"].where(is_ranked)
        table[f"{key}_verdict"] = records["verdict"].where(is_ranked, records["status"]).fillna("")
        column_type = _CompactTaskColumn if is_compact else _TaskColumn
        columns.append(column_type(f"{name} ({view.metric_title})", key, ".3f"))
    has_origin = not is_compact or groups["self_reported"].any().any()
    columns += [Column("Marks", "marks"), *[Column("Origin", "origin")] * int(has_origin)]
    references = sorted({view.reference for view in views.values() if view.reference})
    reference, condition = " or ".join(references), f"where Holm's p is below {SIGNIFICANCE}"
    notes = [
        f"+ or -: better or worse than {reference}, {condition}. ?: unclear. (): not ranked."
        if is_compact
        else f"Each cell has the task's metric and its paired difference from {reference}: "
        f"better or worse {condition}."
    ] * bool(references)
    notes += [f"degree is the baseline: {findings.DEGREE_DEFINITION}."] * ("degree" in references)
    notes += [
        "Mean rank is over the tasks. A missing, failed, leaky or unverified result shares the "
        "last ranks of its task.",
        *[
            "Origin: rerun results were computed by mdabench for this leaderboard; self-reported "
            "ones come from scores or runs that were submitted."
        ]
        * int(has_origin),
        *(f"({c}) {m}: {text}." for m, (c, text) in MARKS.items() if c in table["marks"].sum()),
    ]
    simulated = bool(results["simulated"].any())
    return Table(table.reset_index(), "Overall", notes, simulated, columns=columns)


def _build_index_sections(
    views: Mapping[str, RunView], results: pd.DataFrame, overall: Table
) -> Iterator[Section]:
    methods = overall.table.dropna(subset="mean_rank")
    submitted = methods.loc[methods["origin"] == SELF_REPORTED, "predictor"]
    names = {label: f"{label} ({SELF_REPORTED})" for label in submitted}
    ranks = methods.set_index("predictor")["mean_rank"].rename(names)
    results = results.replace({"predictor": names})
    yield Section(
        overall.title, "", [overall], [join_sentences(_describe_overall(ranks, results))], "overall"
    )
    if len(ranks) > 1:
        difference = compute_critical_difference(len(ranks), len(views))
        subtitle = f"{format_count(len(views), 'task')}; Nemenyi's test at the {SIGNIFICANCE} level"
        header = Header("Mean rank and critical difference", subtitle, "", overall.simulated)
        plot = Plot("critical-difference", plot_critical_difference(header, ranks, difference))
        text = (
            f"A bar joins methods whose mean ranks differ by less than {difference:.2f}, the "
            "critical difference. The test uses only the ranks, so it needs many tasks, and it "
            "takes them as independent although they may share data. Each task's paired "
            "comparisons are more sensitive."
        )
        yield Section("Critical difference", text, [plot], id="order")
    records = pd.DataFrame(
        {
            "task": name,
            "Data": view.info.summary,
            "Metric": view.metric_title,
            "Leader": ", ".join(map(view.format_label, view.ranked.query("rank == 1").index)),
            "Ranked": len(view.ranked),
        }
        for name, view in views.items()
    )
    columns = [Column("Task", "task"), *map(Column, records.columns[1:])]
    yield Section("Tasks", "", [Table(records, "Tasks", columns=columns)], id="tasks")


def _describe_overall(ranks: pd.Series, results: pd.DataFrame) -> Iterator[str]:
    if ranks.empty:
        yield "No method could be ranked. Each task's page gives the reasons."
        return
    leaders = ranks.index[ranks == ranks.min()]
    verb = "share" if len(leaders) > 1 else "has"
    yield format_sentence(
        "{} {} the best mean rank, {:.2f}.", format_names(leaders), verb, ranks.min()
    )
    counts = results.loc[results["verdict"] == "better", "predictor"].value_counts()
    if counts.empty:
        yield "No method beats the baseline in any task."
    else:
        winners = counts.index[counts == counts.max()]
        yield format_sentence(
            "{} {} the baseline most often: in {} of {}.",
            format_names(winners),
            "beat" if len(winners) > 1 else "beats",
            counts.max(),
            format_count(results["task"].nunique(), "task"),
        )
    statuses = results.loc[results["task_rank"].notna(), "status"]
    if count := statuses.ne("ok").sum():
        yield f"Missing or unranked results, which count as last: {count} of {len(statuses)}."


def _render_task(name: str, view: RunView, links: Mapping[str, Any]) -> dict[str, bytes]:
    stem, section = _name_file(name), build_leaderboard_section(view)
    files, images = render_plots([section], f"figures/{stem}/")
    leaderboard = view.run.leaderboard
    if labels := [label for label in view.records.index if view.is_self_reported(label)]:
        note = f"{SELF_REPORTED}: {', '.join(labels)}."
        leaderboard = replace(leaderboard, notes=[*leaderboard.notes, note])
    files[f"tasks/{stem}.html"] = render_page(
        "site.html",
        title=name,
        summary=view.info.summary,
        root="../",
        simulated=view.info.simulated,
        view=view,
        findings=list(findings.list_findings(view)),
        warnings=list(findings.list_warnings(view)),
        sections=[section],
        images=images,
        links=links,
        downloads=[f"{stem}.csv", f"{stem}.tex"],
        provenance=provenance.collect_provenance(view),
    )
    return files | _render_exports(f"tasks/{stem}", leaderboard)


def _render_method(
    label: str, results: pd.DataFrame, views: Mapping[str, RunView], links: Mapping[str, Any]
) -> bytes:
    facts: dict[str, dict[str, list[str]]] = {}
    for name, view in views.items():
        if label in view.run.rows:
            for heading, text in _list_method_facts(view.run.rows[label]).items():
                facts.setdefault(heading, {}).setdefault(text, []).append(name)
    task_count = int(results["status"].ne("missing").sum())
    definitions = [
        (heading, text + f" (in {', '.join(names)})" * (len(names) < task_count))
        for heading, tasks_by_text in facts.items()
        for text, names in tasks_by_text.items()
    ]
    columns = [
        Column("Task", "task"),
        Column("Rank", "rank"),
        Column("Value", "value", ".3f", ("low", "high")),
        Column("Metric", "metric", get_metric_title),
        Column("Against the baseline", "gain", "+.3f", ("gain_low", "gain_high")),
        Column("Verdict", "verdict"),
        Column("p (Holm)", "gain_p", format_p_value),
        Column("Seconds", "seconds", ".2f"),
        Column("Reason", "reason"),
    ]
    results = results.assign(
        rank=results["rank"].astype(object).fillna(results["status"]),
        verdict=results["verdict"].where(results["status"] == "ok"),
    )
    rank, mean_rank = results[["overall_rank", "mean_rank"]].iloc[0]
    return render_page(
        "site.html",
        title=label,
        summary="Not ranked in any task"
        if pd.isna(rank)
        else f"Number {rank:.0f} overall, with a mean rank of {mean_rank:.2f}",
        root="../",
        simulated=results["simulated"].any(),
        facts=definitions,
        sections=[
            Section("Results", "", [Table(results, "Results", columns=columns)], id="results")
        ],
        links=links,
    )


def _list_method_facts(record: PredictorRecord) -> dict[str, str]:
    origin = {heading: record.origin.get(key) for key, heading in _ORIGIN_HEADINGS.items()}
    if _WEB_URL.fullmatch(url := str(origin["Code"])):
        origin["Code"] = _format_link(url, url)
    is_self_reported = record.origin.get("self_reported")
    facts = {
        "Citation": record.citation and _link_citation(record),
        "Category": record.category,
        "Fidelity": record.fidelity,
        "Parameters": provenance.format_parameters(record.parameters) or "none",
        "Declared release": record.trained_on,
        "Marks": "; ".join(f"{mark}: {MARKS[mark][1]}" for mark in record.marks),
        "Origin": f"{SELF_REPORTED}, not rerun" if is_self_reported else "rerun by mdabench",
    }
    return {heading: format_sentence("{}", v) for heading, v in (facts | origin).items() if v}


def _link_citation(record: PredictorRecord) -> str:
    """Link to the DOI or URL in the citation, or else to a search for it."""
    if doi := _DOI.search(record.citation):
        return _format_link(f"https://doi.org/{quote(doi[0])}", record.citation)
    if url := _WEB_URL.search(record.citation):
        return _format_link(url[0].rstrip(".,;)"), record.citation)
    query = urlencode({"q": f"{record.predictor} {record.citation}"})
    return (
        _format_link(f"https://scholar.google.com/scholar?{query}", record.citation) + " (search)"
    )


def _format_link(url: str, text: str) -> str:
    return format_sentence('<a href="{}" rel="noopener noreferrer nofollow">{}</a>', url, text)


def _render_exports(stem: str, table: Table) -> dict[str, bytes]:
    formats = {"csv": "csv", "tex": "latex"}
    return {f"{stem}.{suffix}": f"{table.render(f)}\n".encode() for suffix, f in formats.items()}


def _name_file(name: str) -> str:
    """Return a file name that needs no escaping, and is unique whatever the letter case."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
    if slug == name and not re.fullmatch(r"aux|con|nul|prn|(com|lpt)\d|", slug):
        return slug
    return f"{slug or 'name'}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
