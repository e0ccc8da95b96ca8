"""The style, layout and file formats that all figures share."""

import io
import logging
import textwrap
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

lazy import matplotlib as mpl
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D
lazy from matplotlib.text import Text

from mdabench.escaping import escape_control_characters
from mdabench.tables import SIMULATED

#: Keyword arguments of `Axes.plot`.
type Style = dict[str, Any]

BLACK, DARK_GRAY, GRAY, LIGHT_GRAY = "#1b1f24", "#59636e", "#b9c0c8", "#e9ecef"
# Okabe and Ito's palette, which is safe for color-blind readers.
BLUE, VERMILION, GREEN, PINK, ORANGE = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"
SKY_BLUE = "#56b4e9"

# Lengths are in points.
NARROW, WIDE, MARGIN, LINE_HEIGHT = 330, 560, 8, 11.5
#: The mean width of a character, in the widest font that a viewer may substitute.
CHARACTER_WIDTH = 4.65
_NOTE_HEIGHT = 9

_ARTIST_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "text.parse_math": False,
    "text.color": BLACK,
    "axes.edgecolor": DARK_GRAY,
    "axes.linewidth": 0.6,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titley": 1,
    "grid.color": LIGHT_GRAY,
    "grid.linewidth": 0.5,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 0,
    "ytick.major.pad": 1,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.labelspacing": 0.35,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "lines.markersize": 4.2,
    "lines.markeredgewidth": 0.8,
}
_OUTPUT_SETTINGS: dict[Any, Any] = {
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.unicode_minus": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


class Header(NamedTuple):
    """The text that lets a figure stand alone in a paper."""

    title: str
    subtitle: str
    footnote: str = ""
    simulated: bool = False


class Layout(NamedTuple):
    """The geometry of a figure, in points. matplotlib's layout engines would triple the time.

    Attributes:
        width: The width of the figure.
        axes_height: The height of each panel.
        left: The space to the left of the first column.
        top: The space above each panel, for its title.
        bottom: The space below each panel, for its tick labels, axis label and legend.
        column_gap: The space between columns.
        column_count: The number of panels side by side.
    """

    width: float
    axes_height: float
    left: float = 44
    top: float = 10
    bottom: float = 32
    column_gap: float = 16
    column_count: int = 1


@contextmanager
def use_report_style() -> Iterator[None]:
    """Create artists with the report's settings, whatever the user's matplotlibrc says."""
    with _override_settings(_ARTIST_SETTINGS):
        yield


def create_panels(
    header: Header, layout: Layout, count: int = 1, legend: Mapping[str, Style] | None = None
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a header, `count` panels, and a one-line legend for all of them."""
    line_length = int((layout.width - 2 * MARGIN) / (CHARACTER_WIDTH * 7 / 8))
    subtitle, footnote = (
        textwrap.wrap(escape_control_characters(text), line_length)
        for text in (header.subtitle, header.footnote)
    )
    header_height = 20 + LINE_HEIGHT * header.simulated + _NOTE_HEIGHT * len(subtitle)
    footer_height = MARGIN + _NOTE_HEIGHT * len(footnote)
    row_height = layout.top + layout.axes_height + layout.bottom
    body_height = row_height * -(-count // layout.column_count) + LINE_HEIGHT * bool(legend)
    width, height = layout.width, header_height + body_height + footer_height
    figure = Figure((width / 72, height / 72), dpi=72)
    figure.set_label(header.title)

    left = MARGIN / width
    title = shorten_text(header.title, (width - 2 * MARGIN) / 1.35)
    figure.suptitle(title, x=left, y=1 - 7 / height, ha="left", size=10, weight="bold")
    if header.simulated:
        figure.text(left, 1 - 28 / height, SIMULATED, weight="bold", color=VERMILION)
    for lines, baseline in ((subtitle, height - header_height + 2), (footnote, MARGIN)):
        for index, line in enumerate(reversed(lines)):
            y = (baseline + _NOTE_HEIGHT * index) / height
            figure.text(left, y, line, size=7, color=DARK_GRAY)
    if legend:
        handles = [Line2D([], [], **style) for style in legend.values()]
        location = (left, (footer_height + 2) / height)
        figure.legend(handles, list(legend), loc=location, ncols=len(legend), handlelength=1.5)

    stride = (width - 14 - layout.left + layout.column_gap) / layout.column_count
    for index in range(count):
        row, column = divmod(index, layout.column_count)
        x = layout.left + column * stride
        y = height - header_height - (row + 1) * row_height + layout.bottom
        size = (stride - layout.column_gap) / width, layout.axes_height / height
        axes = figure.add_axes((x / width, y / height, *size))
        # Fixed label positions save measuring every tick label on every draw.
        axes.xaxis.set_label_coords(0.5, -17 / layout.axes_height)
        axes.yaxis.set_label_coords(-26 / axes.bbox.width, 0.5)
    return figure, figure.axes


def shorten_text(text: str, width: float, reserved: int = 0) -> str:
    """Fit `text` and `reserved` more characters into `width` points.

    The middle is cut, since the labels of a parameter grid differ at the end.
    """
    text, length = escape_control_characters(text), max(3, int(width / CHARACTER_WIDTH) - reserved)
    if len(text) <= length:
        return text
    return f"{text[: (length - 1) // 2]}…{text[-(length // 2) :]}"


def render_svg(figure: Figure, name: str) -> bytes:
    """Return `figure` as SVG. `name` makes its element IDs reproducible and unique in a page."""
    metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    return _render_figure(figure, "svg", metadata, {"svg.hashsalt": name})


def render_pdf(figure: Figure) -> bytes:
    """Return `figure` as PDF, with an embedded font only if Helvetica lacks a character."""
    text = "".join(artist.get_text() for artist in figure.findobj(Text))
    # The core font is ten times faster to write than an embedded one.
    settings = {"pdf.use14corefonts": len(text.encode("cp1252", "ignore")) == len(text)}
    return _render_figure(figure, "pdf", {"CreationDate": None}, settings)


def _render_figure(
    figure: Figure, format: str, metadata: Mapping[str, None], settings: dict[Any, Any]
) -> bytes:
    content = io.BytesIO()
    # The core Helvetica names its regular weight "medium", which matplotlib would log.
    logger = logging.getLogger("matplotlib.font_manager")
    logger.addFilter(_is_error)
    try:
        with _override_settings(_OUTPUT_SETTINGS | settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure.savefig(content, format=format, metadata=metadata)
    finally:
        logger.removeFilter(_is_error)
    return content.getvalue()


@contextmanager
def _override_settings(settings: dict[Any, Any]) -> Iterator[None]:
    """Apply `settings` over matplotlib's defaults; `rcdefaults` would validate every key again."""
    current, defaults = dict.items(mpl.rcParams), mpl.rcParamsDefault
    changed = {k: defaults[k] for k, value in current if k != "backend" and value != defaults[k]}
    with mpl.rc_context(changed | settings):
        yield


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR
