"""LaTeX tables that need no package and fit the page of a plain article."""

import re
from collections.abc import Sequence

import pandas as pd

from mdabench.escaping import escape_latex

_ROWS_PER_PAGE = 45
_MAX_UNWRAPPED_LENGTH = 20
_OPTIONAL_BREAK = r"\hskip0pt plus4em\penalty0\hskip0pt plus-4em{}"


def render_latex_table(
    texts: pd.DataFrame, numeric: Sequence[bool], title: str, notes: Sequence[str]
) -> str:
    """Return one `table` environment for each page of rows."""
    wraps = [any(len(text) > _MAX_UNWRAPPED_LENGTH for text in texts[h]) for h in texts]
    alignments = [
        "r" if n else "p{7.5em}" if w else "l" for n, w in zip(numeric, wraps, strict=True)
    ]
    header = _format_row(list(map(str, texts)), ["l"] * len(alignments))
    rows = [_format_row(row, alignments) for row in texts.to_numpy().tolist()]
    lines = []
    for start in range(0, max(len(rows), 1), _ROWS_PER_PAGE):
        caption = escape_latex(f"{title}, continued." if start else " ".join([f"{title}.", *notes]))
        caption = re.sub(r"(?<=\s)'(?=\w)", "`", caption)
        lines += [
            r"\begin{table}\centering\scriptsize",
            r"\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.15}",
            rf"\caption{{{caption}}}\smallskip",
            rf"\begin{{tabular}}{{{''.join(alignments)}}}\hline",
            rf"{header} \hline",
            *rows[start : start + _ROWS_PER_PAGE],
            r"\hline\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines)


def _format_row(row: Sequence[str], alignments: Sequence[str]) -> str:
    return " & ".join(map(_format_cell, row, alignments)) + r" \\"


def _format_cell(text: str, alignment: str) -> str:
    if alignment.startswith("p"):
        return _OPTIONAL_BREAK.join(map(escape_latex, filter(None, re.split(r"(?<=[\[,=])", text))))
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", escape_latex(text))
