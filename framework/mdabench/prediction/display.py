"""The result of `predict`, and its display in a terminal and as a web page."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any

import pandas as pd

from mdabench.data.names import mirna_stem
from mdabench.escaping import escape_control_characters
from mdabench.prediction.evidence import Citation
from mdabench.tables import WIDTH, Table

#: The most records in any format but CSV and JSON.
MAX_DISPLAYED = 2000
MATURE_WIDTH, NAME_WIDTH = 16, 36
PUBMED_URL = "https://pubmed.ncbi.nlm.nih.gov"
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>
:root {{ color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }}
body {{ max-width: 75rem; margin: 2rem auto; padding: 0 1rem }}
table {{ border-collapse: collapse; margin: 1rem 0 }}
th, td {{ padding: .3rem .6rem; border-bottom: 1px solid #8884 }}
th, td {{ text-align: left; vertical-align: top }}
td {{ white-space: nowrap }}
td div {{ white-space: normal }}
</style></head><body>{body}</body></html>"""


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Table):
    """Ranked candidates, or the status of named miRNAs in a disease.

    `table` has the columns rank, mirna, disease, score, mature_names, related_diseases,
    related_mirnas, confirmed_by, chance, status and basis, and input if miRNAs were named.

    Attributes:
        backtest: The columns lists and top, and each predictor's share of hits. None if there was
            no back-test.
        disease: The requested disease, as the dataset spells it, or None.
        mirna: The one miRNA whose diseases are ranked, as the dataset spells it, or None.
        databases: The databases in which the candidates were looked up.
        evidence: The evidence columns of `table`, with a tuple in each cell in place of text.
        verdict: The conclusion of the back-test, or "".
        calibration: The back-test's stated and observed chances by decile, or None if no chances
            are given.
    """

    backtest: pd.DataFrame | None = None
    disease: str | None = None
    mirna: str | None = None
    databases: tuple[str, ...] = ()
    evidence: pd.DataFrame = field(default_factory=pd.DataFrame)
    verdict: str = ""
    calibration: pd.DataFrame | None = None

    def render(self, format: str = "table") -> str:
        """Render the list as text.

        Args:
            format: A format of `Table.render`, or "html" for a page that links each PMID.
        """
        if format == "html":
            return _PAGE.format(title=_escape_html(self.heading), body=self._repr_html_())
        return super().render(format)

    def get_view(self) -> pd.DataFrame:
        """Return the displayed records, with the nearest known pair on each axis."""
        return self._build_text_view() if self.view is None else self.view

    def __rich__(self) -> Any:
        return Table.__rich__(replace(self, view=self._build_text_view(WIDTH)))

    def _repr_html_(self) -> str:
        def format_cell(cell: str | tuple[Citation, ...]) -> str:
            if isinstance(cell, str):
                return _escape_html(cell)
            return "".join(f"<div>{_link_citation(c, self.simulated)}</div>" for c in cell)

        view = self._select_columns()
        cells = view.map(format_cell).to_numpy()
        rows = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>\n" for row in cells)
        verdict = f"<p>{_escape_html(self.verdict)}</p>" * bool(self.verdict)
        notes = "".join(f"<li>{_escape_html(n)}</li>" for n in self.notes if n != self.verdict)
        return (
            f"<h2>{_escape_html(self.heading)}</h2>{verdict}<table><thead><tr><th>"
            f"{'</th><th>'.join(view.columns)}</th></tr></thead>\n<tbody>{rows}</tbody></table>"
            f"<ul>{notes}</ul>"
        )

    def _select_columns(self) -> pd.DataFrame:
        """Return the nonempty displayed columns. A cell is text or a tuple of citations."""
        table, evidence = self.table.head(MAX_DISPLAYED), self.evidence.head(MAX_DISPLAYED)
        view = pd.DataFrame({"#": ["" if pd.isna(rank) else str(rank) for rank in table["rank"]]})
        is_lookup = self.disease is not None and "input" in table
        if is_lookup:
            view["input"] = table["input"]
        if self.mirna is None:
            view["miRNA"] = table["mirna"].mask(
                table["mirna"].eq("") & (not is_lookup), table.get("input")
            )
        if self.disease is None:
            view["disease"] = table["disease"]
        elif not is_lookup:
            arms = evidence["mature_names"].map(_format_arms)
            view["mature"] = arms.replace("", "not in miRBase") if arms.ne("").any() else arms
        view["chance"] = table["chance"].map(_format_chance)
        if is_lookup or table["status"].ne("candidate").any():
            view["status"] = table["status"]
        view["basis"] = evidence["basis"]
        view["in a related disease"] = evidence["related_diseases"]
        view["related miRNA"] = evidence["related_mirnas"]
        letters = dict(zip(self.databases, ascii_lowercase, strict=False))
        view["in"] = ["".join(letters.get(n, "") for n in row) for row in evidence["confirmed_by"]]
        return view.loc[:, view.map(bool).any()]

    def _build_text_view(self, width: int | None = None) -> pd.DataFrame:
        """Show each cell's first citation, and truncate so that a record fits in `width`."""
        view = self._select_columns()
        if "basis" in view:
            # A record has room for its basis, or else for one related pair.
            related = self.evidence["related_diseases"].head(MAX_DISPLAYED)
            view["basis"] = [
                basis or tuple(Citation(f"related: {name}", pmids) for name, pmids in nearby)
                for basis, nearby in zip(view["basis"], related, strict=True)
            ]
            view = view.drop(columns=["in a related disease", "related miRNA"], errors="ignore")
        if "related miRNA" in view:
            view["related miRNA"] = view["related miRNA"].map(_format_first).map(_strip_species)
        for name, limit in (("mature", MATURE_WIDTH), ("disease", NAME_WIDTH)):
            if width and name in view:
                view[name] = [_truncate_text(text, limit) for text in view[name]]
        for name in view.columns.intersection(["basis", "in a related disease"]):
            others = view.drop(columns=name).items()
            used = sum(max(map(len, [str(heading), *cells])) + 2 for heading, cells in others)
            room = width and max(width - used, MATURE_WIDTH + 4)
            view[name] = [_format_first(citations, room) for citations in view[name]]
        return view


def _format_chance(chance: float) -> str:
    if pd.isna(chance):
        return ""
    return "<0.1%" if chance < 0.001 else f"{chance:.1%}" if chance < 0.095 else f"{chance:.0%}"


def _format_first(citations: Sequence[Citation], width: int | None = None) -> str:
    """Format the first citation with its latest PMID, which truncation leaves intact."""
    name, pmids = citations[0] if citations else Citation("")
    suffix = f" ({pmids[0]})" if pmids else ""
    return _truncate_text(name, width and width - len(suffix)) + suffix


def _link_citation(citation: Citation, is_simulated: bool) -> str:
    """Format a citation as HTML. A simulated PMID is not linked, since it names a real paper."""
    link = "{0}" if is_simulated else f'<a href="{PUBMED_URL}/{{0}}/">{{0}}</a>'
    pmids = ", ".join(map(link.format, citation.pmids))
    return _escape_html(citation.name) + f" ({pmids})" * bool(pmids)


def _escape_html(text: str) -> str:
    return html.escape(escape_control_characters(text))


def _truncate_text(text: str, width: int | None) -> str:
    return text if width is None or len(text) <= width else f"{text[: width - 1]}…"


def _strip_species(name: str) -> str:
    return re.sub(r"(?i)^[a-z]+-(?=mir|let|lin)", "", name)


def _format_arms(mature_names: Sequence[str]) -> str:
    """Abbreviate hsa-miR-21-5p and hsa-miR-21-3p to miR-21-5p/3p."""
    first, *others = map(_strip_species, mature_names or [""])
    stem = first[: len(mirna_stem(first))] + "-"
    return "/".join([first, *(name.removeprefix(stem) for name in others)])
