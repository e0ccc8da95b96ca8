"""The content of a page: sections, plots and sentences. Users' text in them stays text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

lazy from markupsafe import Markup

from mdabench.escaping import escape_control_characters
from mdabench.tables import Table

if TYPE_CHECKING:  # `dataclass` reads the annotations, which would resolve a lazy import.
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure in a section of the report.

    Attributes:
        name: The figure is saved as figures/NAME.svg and figures/NAME.pdf. It must be unique.
        figure: Any matplotlib figure.
        caption: The text below the figure.
    """

    name: str
    figure: Figure
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """A section of the report.

    Attributes:
        title: The heading.
        text: A paragraph below the heading.
        parts: Tables and plots, in order. A table that follows a plot starts collapsed.
        findings: Sentences for the summary at the top of the page.
        id: The section's anchor in the page. Default: one derived from `title`.
    """

    title: str
    text: str = ""
    parts: Sequence[Table | Plot] = ()
    findings: Sequence[str] = ()
    id: str = ""


def format_sentence(template: str, *values: object) -> Markup:
    """Fill the trusted `template` with `values`, which are escaped unless they are markup."""
    return Markup(template).format(*values)


def format_names(labels: str | Iterable[str]) -> Markup:
    """Return `labels` in bold, joined as "a, b and c"."""
    names = [labels] if isinstance(labels, str) else labels
    return join_phrases(format_sentence("<b>{}</b>", escape_control_characters(n)) for n in names)


def join_phrases(phrases: Iterable[str]) -> Markup:
    """Return `phrases` joined as "a, b and c"."""
    *others, last = phrases
    return Markup(" and ").join([Markup(", ").join(others), last] if others else [last])


def join_sentences(sentences: Iterable[str]) -> Markup:
    """Return `sentences` as one paragraph."""
    return Markup(" ").join(sentences)
