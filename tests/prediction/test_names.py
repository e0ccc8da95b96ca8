from dataclasses import replace

import pandas as pd
import pytest

import mdabench
from mdabench import MdabenchError
from mdabench.api.names import build_resolver
from mdabench.data.names import name_similarity
from mdabench.resolver import NameResolver
from tests.prediction.small_world import CATALOG, REPORTS, TREE, WORLD, Stored, World

RESOLVER = NameResolver.from_dataset(WORLD, TREE, CATALOG)


@pytest.fixture(scope="module")
def registry():
    return mdabench.Registry([World])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Asthma_", "Asthma_"),
        ("asthma", "Asthma"),
        ("ASTHMA.", "Asthma"),
        (" lung-neoplasms ", "Lung Neoplasms"),
        ("Neoplasms, Lung", "Lung Neoplasms"),
        ("hépatoma", "Liver Neoplasms"),
        ("diseases, lung", "Lung Diseases"),
        ("lung cancer", "Lung Neoplasms"),
        ("cancer of the liver", "Liver Neoplasms"),
        ("nsclc", "Carcinoma, Non-Small-Cell Lung"),
        ("asthma, bronchial", "Asthma"),
    ],
)
def test_disease_spellings_resolve(name, expected):
    assert RESOLVER.resolve_disease(name) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("liver", "Did you mean 'Liver Neoplasms'\\?"),
        ("BA", "may stand for 'Asthma' or 'Bronchitis'"),
        ("Astma", "Did you mean 'Asthma'"),
        ("tumour", "may stand for 'Liver Neoplasms' or 'Lung Neoplasms'"),
        ("", "Unknown disease ''. Search"),
    ],
)
def test_near_miss_is_only_suggested(name, message):
    with pytest.raises(MdabenchError, match=message):
        RESOLVER.resolve_disease(name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("miR21", "21"), ("hsa-miR-21-5p", "21"), ("miR-102", "29b"), ("miR-777-5p", "29b")],
)
def test_short_mature_and_former_mirna_names_resolve(name, expected):
    (match,) = RESOLVER.match_mirnas([name])
    assert WORLD.mirnas[match.row] == match.mirna == f"hsa-mir-{expected}"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("miR-29", "'hsa-mir-29a' or 'hsa-mir-29b'"),
        ("mmu-mir-21", "not a miRNA of"),
        ("miR-2", "not a miRNA of"),
        ("miR-900", "in miRBase, but"),
    ],
)
def test_different_mirna_is_rejected(registry, name, message):
    with pytest.raises(MdabenchError, match=message):
        mdabench.predict(WORLD, Stored(), mirna=name, plugins=registry)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "lung",
            [
                ("Lung Neoplasms", 1, "world", ""),
                ("Lung Diseases", 0, "MeSH", ""),
                ("Carcinoma, Non-Small-Cell Lung", 0, "MeSH", ""),
            ],
        ),
        ("NSCLC", [("Carcinoma, Non-Small-Cell Lung", 0, "MeSH", "NSCLC")]),
        ("cancer of liver", [("Liver Neoplasms", 1, "world", "")]),
        ("hepat", [("Liver Neoplasms", 1, "world", "Hepatoma")]),
        ("bronchitsi", [("Bronchitis", 0, "MeSH", "")]),
        ("(zzz", []),
    ],
)
def test_search_covers_names_aliases_and_tree(registry, query, expected):
    table = mdabench.search_diseases(query, WORLD, plugins=registry).table
    assert list(table.itertuples(index=False)) == expected


def test_simulated_search_ignores_real_tree(registry):
    simulated = replace(WORLD, simulated=True)
    assert mdabench.search_diseases("bronchitis", simulated, plugins=registry).table.empty


def test_name_similarity_weights_rare_words():
    similarity = name_similarity(["Lung Disease", "Disease, Lung", "Liver Disease", "disease"])
    assert similarity[0] == pytest.approx([1, 1, 0, 0])


@pytest.mark.slow
@pytest.mark.real_data
def test_cli_search_finds_mesh_name_for_lung_cancer(cli):
    lines = cli("diseases", "lung cancer", "--format", "csv").stdout.splitlines()
    assert lines[:2] == ["disease,known_mirnas,source,alias", "Lung Neoplasms,262,hmdd32,"]


def test_exported_aliases_resolve_without_the_references():
    aliases = RESOLVER.export_aliases()
    assert aliases["mirna"]["hsa-mir-29b"] == ["hsa-miR-777-5p", "hsa-mir-102"]
    assert "Lung Cancer" in aliases["disease"]["Lung Neoplasms"]
    offline = NameResolver((), WORLD.diseases, aliases["disease"])
    for name in ("lung cancer", "Hepatoma", "bronchial asthma"):
        assert offline.resolve_disease(name) == RESOLVER.resolve_disease(name)


@pytest.mark.slow
@pytest.mark.real_data
def test_everyday_names_resolve_on_real_data(hmdd32):
    resolver = build_resolver(hmdd32, mdabench.Registry())
    for name, expected in {
        "lung cancer": "Lung Neoplasms",
        "NSCLC": "Carcinoma, Non-Small-Cell Lung",
        "Alzheimer's": "Alzheimer Disease",
        "type 2 diabetes": "Diabetes Mellitus, Type 2",
        "ALS": "Amyotrophic Lateral Sclerosis",
    }.items():
        assert resolver.resolve_disease(name) == expected
        assert next(iter(resolver.search_diseases(name))) == expected


@pytest.mark.slow
def test_saved_run_resolves_aliases_in_analyze(tmp_path):
    later = pd.DataFrame({"mirna": ["hsa-mir-21"], "disease": ["Liver Neoplasms"]})
    dataset = mdabench.dataset_from_evidence("world", REPORTS, later, CATALOG, TREE)
    dataset = replace(dataset, disease_aliases=WORLD.disease_aliases)
    mdabench.run(dataset, "degree", plugins=[World], out=tmp_path, jobs=1)
    table = mdabench.analyze(tmp_path, diseases=["hepatoma"])["diseases"]
    assert table.notes[0] == "'hepatoma' is read as Liver Neoplasms."
    with pytest.raises(MdabenchError, match="Asthma has no positive"):
        mdabench.analyze(tmp_path, diseases=["bronchial asthma"])
