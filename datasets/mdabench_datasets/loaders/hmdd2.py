"""HMDD v2.0, the training set of nearly every paper, and its predecessor v1.0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

lazy import pandas as pd

import mdabench
from mdabench import Dataset, DatasetSource, LabelSet, Mask, Similarity, fold_name
from mdabench_datasets import sources
from mdabench_datasets.loaders import huang_labels
from mdabench_datasets.loaders.tables import add_newest_evidence
from mdabench_datasets.references import REFERENCE_FILES, load_mesh, load_mirbase

CITATION = "Li et al. 2014, Nucleic Acids Res 42:D1070 (HMDD v2.0)"
_FILES = ("hmdd2/", "huang2019/", "hmdd32/", *REFERENCE_FILES)


@dataclass(frozen=True)
class Hmdd2(DatasetSource):
    """HMDD v2.0 with its published similarities, in the published order."""

    name = "hmdd2"
    description = "HMDD v2.0, tested on the later labels of Huang et al. 2019"

    def load(self) -> Dataset:
        """Return the dataset, with the label sets `all`, `causal`, `dbdemc` and `strict`."""
        return _load_hmdd2()

    def load_for_prediction(self) -> Dataset:
        """Return the dataset, with the newest evidence."""
        return add_newest_evidence(self.load())


@sources.cache_parsed(*_FILES)
def _load_hmdd2() -> Dataset:
    mirnas, diseases, training = sources.read_grid("hmdd2")
    mapping = huang_labels.read_name_mapping(diseases)
    synonyms = huang_labels.select_synonyms(mapping)
    labels = huang_labels.build_label_sets(training, mirnas, mapping, synonyms)
    annotations = mdabench.annotate(mirnas, diseases, load_mirbase(), load_mesh())
    mask = sources.read_matrix("hmdd2/semantic_mask.txt")
    similarities = tuple(
        Similarity(sources.read_matrix(f"hmdd2/{model}.txt"), mask, model)
        for model in ("semantic1", "semantic2")
    )
    return Dataset(
        Hmdd2.name,
        mirnas,
        diseases,
        training,
        labels,
        evidence=_read_evidence(),
        annotations=replace(annotations, disease_similarities=similarities),
        mirna_similarity="misim1",
        release=sources.HMDD2,
        labels_release=sources.HMDD31,
        disease_aliases=synonyms,
        confirmations=_read_case_study_lists(mirnas, diseases)
        | {sources.HMDD31.name: labels["strict"].positives},
        checksums=sources.get_checksums(*_FILES),
        citations=(CITATION, huang_labels.CITATION),
    )


@dataclass(frozen=True)
class Hmdd1(DatasetSource):
    """HMDD v1.0, for the fourth case study of the MDHGI paper."""

    name = "hmdd1"
    description = "HMDD v1.0, tested on the pairs that v2.0 added under the same names"

    def load(self) -> Dataset:
        """Return the dataset, with the new pairs of HMDD v2.0 as labels."""
        mirnas, diseases, training = sources.read_grid("hmdd1")
        catalog = load_mirbase()
        # A miRNA renamed since v1.0 is looked up under its later name, unless v1.0 has both.
        former_names = {catalog.renamed.get(name): name for name in mirnas}
        later_pairs = _read_evidence()
        later_pairs["mirna"] = later_pairs["mirna"].map(
            lambda name: name if name in mirnas else former_names.get(name, name)
        )
        later = _mark_by_folded_name(later_pairs, mirnas, diseases)
        return Dataset(
            self.name,
            mirnas,
            diseases,
            training,
            {"all": LabelSet.beyond(training, later, description=sources.HMDD2.name)},
            annotations=mdabench.annotate(mirnas, diseases, catalog, load_mesh()),
            mirna_similarity="misim1",
            release=sources.HMDD1,
            labels_release=sources.HMDD2,
            confirmations=_read_case_study_lists(mirnas, diseases) | {sources.HMDD2.name: later},
            checksums=sources.get_checksums("hmdd1/", "hmdd2/", *REFERENCE_FILES),
            citations=("Lu et al. 2008, PLoS ONE 3:e3420 (HMDD v1.0)", CITATION),
        )


def _read_case_study_lists(mirnas: Sequence[str], diseases: Sequence[str]) -> dict[str, Mask]:
    """Read the pairs that the MDHGI authors used to confirm their predictions."""
    return {
        database: _mark_by_folded_name(
            sources.read_named_pairs(f"hmdd2/{database.lower()}_cases.txt"), mirnas, diseases
        )
        for database in ("dbDEMC", "miR2Disease")
    }


def _mark_by_folded_name(
    pairs: pd.DataFrame, mirnas: Sequence[str], diseases: Sequence[str]
) -> Mask:
    """Mark every column that spells a pair's disease, in any case and punctuation."""
    columns = pd.DataFrame({"disease": diseases, "folded": list(map(fold_name, diseases))})
    folded = pd.DataFrame({"mirna": pairs["mirna"], "folded": pairs["disease"].map(fold_name)})
    return mdabench.mark_pairs(folded.merge(columns), mirnas, diseases)


def _read_evidence() -> pd.DataFrame:
    diseases = sources.read_names("hmdd2/diseases.txt")
    table = pd.DataFrame(
        sources.read_worksheet("hmdd2/evidence.xlsx"),
        columns=["index", "mirna", "disease", "pmid", "description"],
    )
    # In this file alone, a trailing space marks the twin column, whose name ends in "_".
    by_key = {(fold_name(name), name.endswith("_")): name for name in diseases}
    return table.drop(columns="index").assign(
        mirna=sources.to_stems(table["mirna"]),
        disease=[by_key[fold_name(name), name.endswith(" ")] for name in table["disease"].tolist()],
        pmid=table["pmid"].astype(int),
        description=table["description"].astype("str"),
    )
