import csv
import io
import json

import pandas as pd
import pytest

from mdabench import Table
from mdabench.escaping import escape_file_name

NAMES = ["=1+1", "<script>", "a_b&c|d", "[bold]x[/bold]", "\x1b[31mred", "-2"]
TABLE = Table(pd.DataFrame({"name": NAMES, "value": -0.5}), "<b>", ["50% <i>"], simulated=True)


def test_csv_defuses_formulas_and_leaves_numbers():
    rows = list(csv.DictReader(io.StringIO(TABLE.render("csv"))))
    assert [row["name"] for row in rows] == ["'=1+1", *NAMES[1:-1], "'-2"]
    assert {row["value"] for row in rows} == {"-0.5"}


def test_json_is_exact():
    assert [row["name"] for row in json.loads(TABLE.render("json"))] == NAMES


def test_markup_stays_text():
    assert "[bold]x[/bold]" in TABLE.render() and "\x1b" not in TABLE.render()
    assert r"a_b\&c\|d" in TABLE.render("markdown") and "<script>" not in TABLE.render("markdown")
    assert r"a\_b\&c\textbar{}d" in TABLE.render("latex") and r"50\%" in TABLE.render("latex")
    assert "<script>" not in TABLE._repr_html_() and "<i>" not in TABLE._repr_html_()


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "csv", "json"])
def test_every_format_says_simulated(format):
    assert "simulated" in TABLE.render(format).lower()


def test_escaped_file_names_are_distinct_and_have_no_separator():
    names = [
        escape_file_name(text) for text in ("../x", "..", "a/b", "a%2Fb", "é" * 300, "é" * 301)
    ]
    assert len(set(names)) == len(names)
    assert all("/" not in name and name[0] != "." and len(name) < 200 for name in names)


def test_long_numeric_headings_leave_room_for_names():
    values = {f"a long heading of task {number}": [0.5] for number in range(6)}
    text = Table(pd.DataFrame({"name": ["similarity-average"], **values}), "Wide").render()
    assert "similarity-average" in text and "task 5" in text


@pytest.mark.parametrize("note", ["+ or -: better", "- mine leads", "## mine leads"])
def test_markdown_note_starts_no_list_or_heading(note):
    lines = Table(pd.DataFrame({"gain": ["-0.1"]}), "Title", [note]).render("markdown").splitlines()
    assert lines[-1] == f"\\{note}"
    assert " -0.1 " in lines[-3]
