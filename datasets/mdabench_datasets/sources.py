"""The pinned files of real data, and the database releases that they come from."""

import tomllib
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd
lazy import python_calamine

from mdabench import Mask, Matrix, Release, RemoteFile, cache_on_disk, mirna_stem

HMDD1 = Release("HMDD v1.0", 2010.0, ("hmdd1",))
HMDD2 = Release("HMDD v2.0", 2013.5, ("hmdd2",))
HMDD3 = Release("HMDD v3.0", 2018.5, ("hmdd3",))
HMDD31 = Release("HMDD v3.1", 2019.0, ("hmdd31",))
HMDD32 = Release("HMDD v3.2", 2019.25, ("hmdd32",))
HMDD4 = Release("HMDD v4.0", 2023.5, ("hmdd4",))
RELEASES = [HMDD1, HMDD2, HMDD3, HMDD31, HMDD32, HMDD4]


def read_package_toml(name: str) -> dict[str, Any]:
    """Read the TOML file `name` of this package."""
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


FILES = {
    name: RemoteFile(
        name,
        f"https://raw.githubusercontent.com/{repository['name']}/{repository['commit']}/"
        + pin["path"],
        pin["sha256"],
    )
    for repository in read_package_toml("sources.toml")["repository"]
    for name, pin in repository["files"].items()
}


def fetch(name: str) -> Path:
    """Return the verified path of the pinned file `name`, downloading it if necessary."""
    return FILES[name].fetch()


def get_checksums(*prefixes: str) -> dict[str, str]:
    """Return the checksums of the files whose names start with one of `prefixes`."""
    return {name: file.checksum for name, file in FILES.items() if name.startswith(prefixes)}


def cache_parsed[T](*prefixes: str) -> Callable[[Callable[[], T]], Callable[[], T]]:
    """Return `cache_on_disk` for the files whose names start with one of `prefixes`."""
    return cache_on_disk(FILES[name] for name in get_checksums(*prefixes))


def read_lines(name: str) -> list[str]:
    """Read the lines of the pinned file `name`."""
    return fetch(name).read_text(encoding="utf-8").splitlines()


def read_worksheet(name: str) -> list[list[Any]]:
    """Read the rows of the first worksheet of the pinned file `name`."""
    with python_calamine.load_workbook(fetch(name)) as workbook:
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def read_matrix(name: str, delimiter: str | None = None) -> Matrix:
    """Read the pinned file `name` as a matrix; the default `delimiter` is white space."""
    return np.loadtxt(fetch(name), delimiter=delimiter)


def read_names(name: str) -> list[str]:
    """Read the pinned file `name`, which has a name on each line, optionally after a number."""
    return [line.split("\t")[-1].strip() for line in read_lines(name)]


def read_grid(directory: str) -> tuple[list[str], list[str], Mask]:
    """Read the miRNAs, diseases and 1-based pairs that are pinned under `directory`."""
    mirnas, diseases = (read_names(f"{directory}/{side}.txt") for side in ("mirnas", "diseases"))
    rows, columns = np.loadtxt(fetch(f"{directory}/associations.txt"), dtype=int).T - 1
    pairs = np.zeros((len(mirnas), len(diseases)), dtype=bool)
    pairs[rows, columns] = True
    return mirnas, diseases, pairs


def read_named_pairs(name: str, header: bool = False) -> pd.DataFrame:
    """Read the pinned file `name`, which has a miRNA and a disease on each line."""
    table = pd.read_csv(fetch(name), sep="\t", names=["mirna", "disease"], skiprows=int(header))
    return table.assign(mirna=to_stems(table["mirna"]), disease=table["disease"].str.strip())


def to_stems(mirnas: pd.Series) -> pd.Series:
    """Return `mirnas` without locus and arm suffixes."""
    return mirnas.map({name: mirna_stem(name) for name in mirnas.unique()})
