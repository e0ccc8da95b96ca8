"""When a body of associations was known: the basis of the leak rule."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdabench.arrays import Matrix
from mdabench.data.names import fold_name
from mdabench.exceptions import build_unknown_name_error

YEAR_END = 0.99

# Approximately the first PMID, in millions, that PubMed issued in each year from 2001.
_FIRST_YEAR = 2001
_FIRST_PMIDS = 1e6 * np.array(
    [11.1, 11.8, 12.5, 14.7, 15.6, 16.4, 17.2, 18.2, 19.1, 20.0, 21.2, 22.2, 23.3, 24.4, 25.6, 26.7,
     28.0, 29.3, 30.6, 31.9, 33.4, 35.0, 36.6, 38.2, 39.7]
)  # fmt: skip


@dataclass(frozen=True)
class Release:
    """A named, dated body of associations.

    Attributes:
        name: The name that outputs show.
        year: Its date: 2013.5 is the middle of 2013. None if it is unknown.
        aliases: Other names that `trained_on` accepts.
    """

    name: str
    year: float | None = None
    aliases: tuple[str, ...] = ()


def pmid_year(pmid: Any) -> Matrix:
    """Estimate the publication date of a PMID.

    Args:
        pmid: A PMID, or an array of them.

    Returns:
        The year, with a fraction.
    """
    years = _FIRST_YEAR + np.arange(len(_FIRST_PMIDS))
    beyond = np.maximum(np.asarray(pmid, float) - _FIRST_PMIDS[-1], 0) / np.diff(_FIRST_PMIDS)[-1]
    return np.interp(pmid, _FIRST_PMIDS, years) + beyond


def find_release(declared: Release | str | int, releases: Iterable[Release]) -> Release:
    """Resolve a declaration to a release.

    Args:
        declared: A release, its name or alias, or a date. A year stands for its last day.
        releases: The registered releases.

    Raises:
        MdabenchError: If `declared` is neither a date nor the name of one of `releases`.
    """
    if isinstance(declared, Release):
        return declared
    text, releases = str(declared).strip(), list(releases)
    if date := re.fullmatch(r"(\d{4})(?:-(0\d|1[0-2])(?:-\d\d)?)?", text):
        return Release(text, int(date[1]) + (int(date[2]) / 12 - 0.01 if date[2] else YEAR_END))
    for release in releases:
        if fold_name(text) in map(fold_name, (release.name, *release.aliases)):
            return release
    names = [release.name for release in releases]
    raise build_unknown_name_error(
        "release", text, names, f"Give a date, such as 2016-03, or: {', '.join(names)}."
    )
