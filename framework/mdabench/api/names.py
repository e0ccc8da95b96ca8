"""The name resolver of a dataset, with the registered references."""

from dataclasses import replace

from mdabench.data.dataset import Dataset
from mdabench.data.download import DataUnreachable
from mdabench.registry import Registry
from mdabench.resolver import NameResolver
lazy from mdabench.runs.run import Run


def build_resolver(dataset: Dataset, registry: Registry) -> NameResolver:
    """Return the resolver of `dataset`, with the registered references that annotate it."""
    annotations, is_real = dataset.annotations, not dataset.simulated
    tree = registry.load_disease_tree() if is_real and any(annotations.disease_terms) else None
    catalog = registry.load_mirna_catalog() if is_real and annotations.mirna_records else None
    return NameResolver.from_dataset(dataset, tree, catalog)


def add_aliases(run: Run, dataset: Dataset, registry: Registry) -> Run:
    """Return `run` with the aliases of its names, so that a saved run needs no reference data."""
    try:
        resolver = build_resolver(dataset, registry)
    except DataUnreachable:
        resolver = NameResolver.from_dataset(dataset, None, None)
    return replace(run, info=replace(run.info, aliases=resolver.export_aliases()))
