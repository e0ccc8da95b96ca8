"""The commands that list plugins, and list or download data files."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from mdabench.exceptions import format_option
from mdabench.predictor import Predictor, StoredScores
from mdabench.progress import track_progress
from mdabench.registry import Plugins, as_registry
from mdabench.specs import get_parameters
from mdabench.tables import Column, Table, blank_repeats


def list_plugins(plugins: Plugins = (), *, expand: bool = False) -> Table:
    """List every predictor, dataset, protocol, similarity, normalization, metric and paper.

    Args:
        plugins: As in `run`.
        expand: Whether to display each file of a score archive. `.table` always lists them.

    Returns:
        A record for each item. The notes name the installed plugins that failed to load.
    """
    registry = as_registry(plugins)
    catalogs = (
        registry.predictors,
        registry.datasets,
        registry.protocols,
        registry.similarities,
        registry.normalizations,
        registry.metrics,
        registry.reproductions,
        registry.analyses,
    )
    table = pd.DataFrame(
        {
            "kind": catalog.kind,
            "name": name,
            "about": _describe_item(item),
            "parameters": _format_parameters(item) if catalog is not registry.analyses else "",
            "citation": getattr(item, "citation", ""),
            "opt_in": getattr(item, "opt_in", False),
            "provider": catalog.providers[name],
        }
        for catalog in catalogs
        for name, item in catalog.items()
    )
    view = table.sort_values("opt_in", kind="stable")
    stored = [n for n, p in registry.predictors.items() if p.opt_in and isinstance(p, StoredScores)]
    if len(stored) > 1 and not expand:
        pattern = (
            "".join(c[0] for c in takewhile(lambda c: len(set(c)) == 1, zip(*stored, strict=False)))
            + "*"
        )
        about = f"{len(stored)} score files; {format_option('expand')} lists them"
        view = view[~view["name"].isin(stored[1:])]
        view.loc[view["name"] == stored[0], ["name", "about"]] = pattern, about
    view["kind"] = blank_repeats(view["kind"].mask(view["opt_in"], "opt-in"))
    columns = list(map(Column, ["kind", "name", "about", "parameters"]))
    return Table(table, "Plugins", registry.problems, columns=columns, view=view)


def _describe_item(item: Any) -> str:
    if isinstance(item, Predictor):
        traits = item.category, item.fidelity, item.within_disease and "within disease"
        return ", ".join(trait for trait in traits if trait)
    return getattr(item, "description", "") or (item.__doc__ or "").partition("\n")[0].rstrip(".")


def _format_parameters(item: Any) -> str:
    values = get_parameters(item)
    # The fields of an item with a name field, such as a metric or a score file, are not parameters.
    return "" if "name" in values else ", ".join(f"{key}={value}" for key, value in values.items())


def data_files(plugins: Plugins = ()) -> Table:
    """List every downloadable file, and whether this machine has a valid copy.

    Args:
        plugins: As in `run`.

    Returns:
        Each file's name, state, path, URL and checksum.
    """
    records = []
    for file in as_registry(plugins).data_files.values():
        path, absent = file.local(), "absent (optional)" if file.optional else "absent"
        state = absent if path is None else "verified" if file.matches(path) else "wrong checksum"
        records.append((file.name, state, path and str(path), file.url, file.checksum))
    table = pd.DataFrame(records, columns=["file", "state", "path", "url", "checksum"])
    notes = ["CSV adds each file's path, URL and checksum."]
    return Table(table, "Data files", notes, columns=[Column("file"), Column("state")])


def fetch_data(
    folder: str | Path | None = None, optional: bool = False, plugins: Plugins = ()
) -> list[Path]:
    """Download and verify every data file.

    Args:
        folder: A directory for `MDABENCH_DATA`. Default: the cache.
        optional: Whether to include optional files, such as the published score archive.
        plugins: As in `run`.

    Returns:
        The path of each file.

    Raises:
        DataUnreachable: If a file cannot be downloaded.
    """
    files = [f for f in as_registry(plugins).data_files.values() if optional or not f.optional]
    directory = None if folder is None else Path(folder).expanduser()
    return [file.fetch(directory) for file in track_progress(files, len(files), "Fetching")]
