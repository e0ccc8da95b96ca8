"""Result tables that render to the terminal, CSV, JSON, Markdown, LaTeX and HTML."""

import html
import io
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd
lazy import rich.box
lazy import rich.table
lazy from rich.console import Console, Group
lazy from rich.text import Text
lazy from tabulate import tabulate

from mdabench.escaping import escape_control_characters, escape_markdown, escape_spreadsheet_cell
from mdabench.exceptions import build_unknown_name_error
from mdabench.formatting import format_interval, format_number
from mdabench.latex import render_latex_table

FORMATS = ("table", "markdown", "latex", "csv", "json")
SIMULATED = "SIMULATED DATA"
WIDTH = 100
_WRAPPED_HEADING_WIDTH = 9


class Cell(NamedTuple):
    """A formatted value, the number that it sorts by, and its formatted interval."""

    text: str
    value: float | None = None
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".strip()


@dataclass(frozen=True)
class Column:
    """How one column of a `Table` is displayed.

    Attributes:
        heading: The displayed heading.
        key: The DataFrame column with the values. Default: `heading`, unless `interval` is given.
        format: A format specification such as ".3f", or a function from a value to text.
        interval: The DataFrame columns with the lower and the upper end of an interval.
    """

    heading: str
    key: str | None = None
    format: str | Callable[[Any], str] = ""
    interval: tuple[str, str] | None = None

    def format_cell(self, record: Mapping[Any, Any]) -> Cell:
        """Return the cell for one record. A missing value gives an empty cell."""
        value = record.get(self.key or ("" if self.interval else self.heading))
        pattern = self.format if isinstance(self.format, str) else ""
        interval = ""
        if self.interval:
            low, high = (record.get(end) for end in self.interval)
            interval = format_interval(low, high, pattern or ".3f")
        if pd.isna(value) is True:
            return Cell("", None, interval)
        if callable(self.format):
            text = self.format(value)
        elif isinstance(value, float) or (pattern and isinstance(value, Real)):
            text = format_number(float(value), pattern or ".4f")
        else:
            text = str(value)
        number = float(value) if isinstance(value, Real) else None
        return Cell(escape_control_characters(text), number, interval)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A result that prints as a table and renders to every output format.

    Attributes:
        table: Every column at full precision. CSV and JSON hold this DataFrame.
        title: The heading.
        notes: Sentences that are displayed below the table.
        simulated: Whether the data is simulated, which every format then states.
        columns: The displayed columns; empty ones are omitted. Default: all columns.
        view: The displayed records, if they are not those of `table`.
        styles: A rich style for each displayed record, used in a terminal.
    """

    table: pd.DataFrame
    title: str = ""
    notes: Sequence[str] = ()
    simulated: bool = False
    columns: Sequence[Column] = field(default=(), kw_only=True)
    view: pd.DataFrame | None = field(default=None, kw_only=True)
    styles: Sequence[str] = field(default=(), kw_only=True)

    @property
    def heading(self) -> str:
        """The title, marked if the data is simulated."""
        return f"{self.title} ({SIMULATED})" if self.simulated else self.title

    def get_view(self) -> pd.DataFrame:
        """Return the displayed records."""
        return self.table if self.view is None else self.view

    def get_cells(self) -> dict[str, list[Cell]]:
        """Return the formatted cells of each displayed column, by heading."""
        view = self.get_view().rename(columns=str)
        records = view.to_dict("records")
        cells = {
            column.heading: list(map(column.format_cell, records))
            for column in self.columns or map(Column, view.columns)
        }
        omits_empty = bool(self.columns and records)
        return {h: c for h, c in cells.items() if not omits_empty or any(map(str, c))}

    def render(self, format: str = "table") -> str:
        """Render the table as text.

        Args:
            format: "table", "markdown", "latex", "csv" or "json". The last two hold every column
                at full precision, and no notes.

        Returns:
            The text, without a final newline.

        Raises:
            MdabenchError: If `format` is unknown.
        """
        if format not in FORMATS:
            raise build_unknown_name_error("format", format, FORMATS)
        if format in ("csv", "json"):
            records = self.table.assign(simulated=True) if self.simulated else self.table
            if format == "csv":
                return render_csv(records).rstrip("\n")
            return records.to_json(orient="records", indent=1, double_precision=15)
        return getattr(self, f"_render_{format}")()

    def __repr__(self) -> str:
        return self.render()

    def __rich__(self) -> Group:
        texts = self._get_texts()
        grid = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
        )
        widths = {heading: max(map(len, texts[heading]), default=0) for heading in texts}
        is_too_wide = sum(max(len(str(h)), width) + 2 for h, width in widths.items()) > WIDTH + 2
        for heading, width in widths.items():
            numeric, title = is_numeric_column(texts[heading]), str(heading)
            title = escape_control_characters(title)
            # Numbers are never wrapped, so their long headings would squeeze out the other columns.
            if numeric and is_too_wide:
                title = textwrap.fill(title, max(width, _WRAPPED_HEADING_WIDTH))
            grid.add_column(
                Text(title),
                justify="right" if numeric else "left",
                overflow="fold",
                min_width=width if numeric else None,
                no_wrap=numeric,
            )
        for row, style in zip(texts.to_numpy(), self.styles or [""] * len(texts), strict=True):
            grid.add_row(*map(Text, row), style=style)
        heading_text = Text(escape_control_characters(self.heading), style="bold")
        notes = [Text(escape_control_characters(note), style="dim") for note in self.notes]
        return Group(heading_text, grid, *[""] * bool(notes), *notes)

    def _repr_html_(self) -> str:
        notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in self.notes)
        body = self._get_texts().to_html(index=False, border=0)
        return f"<p><b>{html.escape(self.heading)}</b></p>{body}{notes}"

    def _get_texts(self) -> pd.DataFrame:
        texts = {heading: list(map(str, cells)) for heading, cells in self.get_cells().items()}
        return pd.DataFrame(texts, dtype=object)

    def _render_table(self) -> str:
        stream = io.StringIO()
        Console(file=stream, width=WIDTH, force_jupyter=False, color_system=None).print(self)
        return "\n".join(line.rstrip() for line in stream.getvalue().splitlines())

    def _render_markdown(self) -> str:
        texts = self._get_texts()
        alignments = ["right" if is_numeric_column(texts[h]) else "left" for h in texts]
        body = tabulate(
            texts.map(escape_markdown).to_numpy().tolist(),
            [escape_markdown(str(heading)) for heading in texts],
            tablefmt="pipe",
            disable_numparse=True,
            colalign=alignments if len(texts) else [],
        )
        heading = f"**{escape_markdown(self.heading)}**"
        return "\n\n".join([heading, body, *map(escape_markdown, self.notes)])

    def _render_latex(self) -> str:
        texts = self._get_texts()
        numeric = [is_numeric_column(texts[heading]) for heading in texts]
        return render_latex_table(texts, numeric, self.heading, self.notes)


@dataclass(frozen=True, eq=False, repr=False)
class TableGroup(Table):
    """Several tables, displayed in sequence and accessible by name. CSV and JSON hold `table`.

    The group's notes follow its last part, and any part that is accessed by name.
    """

    parts: Mapping[str, Table] = field(default_factory=dict)
    #: Whether a predictor behind the tables failed or timed out.
    failed: bool = field(default=False, kw_only=True)

    def __getitem__(self, name: str) -> Table:
        if name not in self.parts:
            raise build_unknown_name_error("table", name, self.parts)
        return replace(self.parts[name], notes=[*self.parts[name].notes, *self.notes])

    def __iter__(self) -> Iterator[str]:
        return iter(self.parts)

    def render(self, format: str = "table") -> str:
        if format in ("csv", "json"):
            return super().render(format)
        return "\n\n".join(part.render(format) for part in self._list_parts())

    def __rich__(self) -> Group:
        return Group(*[item for part in self._list_parts() for item in ("", part)][1:])

    def _repr_html_(self) -> str:
        return "".join(part._repr_html_() for part in self._list_parts())

    def _list_parts(self) -> list[Table]:
        names = list(self.parts)
        return [*(self.parts[name] for name in names[:-1]), *(self[name] for name in names[-1:])]


def blank_repeats(column: pd.Series) -> pd.Series:
    """Return `column` with an empty string wherever a value equals the one above it."""
    return column.mask(column == column.shift(), "")


def render_csv(frame: pd.DataFrame) -> str:
    """Return `frame` as CSV in which no text cell is a spreadsheet formula."""
    escaped = frame.copy()
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        texts = (cell for cell in frame[column].unique() if isinstance(cell, str))
        if formulas := {t: safe for t in texts if (safe := escape_spreadsheet_cell(t)) != t}:
            escaped[column] = frame[column].astype(object).replace(formulas)
    escaped = escaped.rename(columns=lambda heading: escape_spreadsheet_cell(str(heading)))
    return escaped.to_csv(index=False, lineterminator="\n")


def is_numeric_column(texts: Sequence[str] | pd.Series) -> bool:
    """Return whether all nonempty `texts` are numbers or intervals, and so align right."""
    filled = list(filter(None, texts))
    return bool(filled) and all(re.match(r"[\[<(]?[-+]?\d[^A-Za-z]*$", text) for text in filled)
