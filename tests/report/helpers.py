"""Predictors and runs for the report's tests, and readers of its files."""

from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import mdabench
from mdabench.report import render_report

DEMO = "demo[mirnas=80,diseases=45]"
#: Each has a meaning in HTML, a spreadsheet, LaTeX or matplotlib, unless it is escaped.
SPECIAL_NAMES = [
    "<script>",
    "=1+1",
    "a_b&c",
    r"_$\frac{1$",
    "</script><img src=x onerror=alert(1)>",
]


def create_scores(dataset, strength, seed=0):
    """Return noise in which the positives are raised by `strength`."""
    noise = np.random.default_rng(seed).normal(size=dataset.shape)
    return noise + strength * dataset.labels["all"].positives


@dataclass(frozen=True)
class Neighbors(mdabench.Predictor):
    name = "neighbors"
    citation = "Rows & <columns>, 2020"

    def predict(self, data):
        return data.mirna_similarity @ data.associations


@dataclass(frozen=True)
class Leaky(Neighbors):
    name = "pretrained"
    trained_on = mdabench.Release("next century", 2100)


@dataclass(frozen=True)
class Broken(mdabench.Predictor):
    name = "broken"

    def predict(self, data):
        raise ValueError("<b>no</b> result")


def copy_predictor(run, labels, source="degree"):
    """Return `run` with only copies of the predictor `source`, under `labels`."""

    def copy_records(table):
        records = table[table["predictor"] == source]
        return pd.concat([records.assign(predictor=label) for label in labels], ignore_index=True)

    return replace(
        run,
        rows={label: replace(run.rows[source], label=label) for label in labels},
        fits=copy_records(run.fits),
        metrics=copy_records(run.metrics),
        estimates=dict.fromkeys(labels, run.estimates[source]),
        score_files=dict.fromkeys(labels, run.score_files[source]),
        tables={},
        table_info={},
    )


def update_records(run, labels=None, **fields):
    """Return `run` with `fields` replaced in the records of `labels`: by default, all."""
    records = {label: replace(run.rows[label], **fields) for label in labels or run.rows}
    return replace(run, rows={**run.rows, **records})


def write_files(files, directory):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def write_page(run, directory, sections=()):
    """Write only report.html, as if it had been sent alone, and return its path."""
    write_files({"report.html": render_report(run, sections)["report.html"]}, directory)
    return directory / "report.html"


def list_figure_names(directory):
    return {path.stem for path in (directory / "figures").iterdir()}


def list_svg_texts(content):
    root = ElementTree.fromstring(content)
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


def get_legend_texts(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]
