"""The built-in datasets, and the references that annotate a user's own."""

import mdabench
from mdabench_datasets import sources
from mdabench_datasets.demo import Demo
from mdabench_datasets.loaders.fixed import Hmdd32With788, Hmdd32With853
from mdabench_datasets.loaders.hmdd2 import Hmdd1, Hmdd2
from mdabench_datasets.loaders.hmdd32 import Hmdd32
from mdabench_datasets.loaders.timely import Timely
from mdabench_datasets.misim import Misim1, Misim2
from mdabench_datasets.references import load_mesh, load_mirbase


@mdabench.hookimpl
def mdabench_datasets() -> list[type[mdabench.DatasetSource]]:
    return [Demo, Hmdd2, Hmdd32, Timely, Hmdd32With853, Hmdd32With788, Hmdd1]


@mdabench.hookimpl
def mdabench_similarities() -> list[type[mdabench.SimilaritySource]]:
    return [Misim1, Misim2]


@mdabench.hookimpl
def mdabench_releases() -> list[mdabench.Release]:
    return sources.RELEASES


@mdabench.hookimpl
def mdabench_data_files() -> list[mdabench.RemoteFile]:
    return list(sources.FILES.values())


@mdabench.hookimpl
def mdabench_disease_tree() -> mdabench.DiseaseTree:
    return load_mesh()


@mdabench.hookimpl
def mdabench_mirna_catalog() -> mdabench.MirnaCatalog:
    return load_mirbase()
