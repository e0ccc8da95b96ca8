"""The references that annotate every dataset: MeSH, miRBase 22 and the lncRNA tables."""

import csv
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mdabench import DiseaseTree, MirnaCatalog, MirnaRecord, fold_name, mirna_stem
from mdabench_datasets import sources

MESH_FILES = ("mesh/", "timely/diseases.tsv", "lncrna/", "hmdd2/diseases.txt")
MIRBASE_FILES = ("mirbase22/", "lncrna/", "hmdd2/mirnas.txt")
REFERENCE_FILES = (*MESH_FILES, *MIRBASE_FILES)

#: Hairpins on one chromosome that are at most this many bases apart share a cluster.
CLUSTER_GAP = 10_000
# C is Diseases. F03, Mental Disorders, holds schizophrenia and others that C lacks.
_BRANCHES = ("C", "F03")
# miRBase issues accessions in order. Where a second member (miR-29b) precedes this one, it was
# known by 2006, before nearly all disease studies, so their bare name (miR-29) is the family.
_FIRST_LATE_ACCESSION = "MI0003700"
# Papers use these bare names for the members of the miR-17-92 cluster, which are the "a" members.
_CLUSTER_MEMBER_NAMES = ("hsa-mir-18", "hsa-mir-20", "hsa-mir-92")

type Hairpin = Mapping[str, str]


@functools.cache
@sources.cache_parsed(*MESH_FILES)
def load_mesh() -> DiseaseTree:
    """Load the disease branches of MeSH, with entry terms and scope notes."""
    additions = sources.read_package_toml("mesh_names.toml")
    entries, entry_terms, descriptors = [], {}, {}
    for line in sources.read_lines("mesh/mesh_id_label_mappings.tsv"):
        descriptor, term, synonyms, numbers = line.split("\t")[:4]
        if selected := [number for number in numbers.split("|") if number.startswith(_BRANCHES)]:
            entries += [(term, number) for number in selected]
            entry_terms[term] = list(filter(None, synonyms.split("|")))
            descriptors[descriptor] = term
    for term, names in additions["synonyms"].items():
        entry_terms[term] += names
    notes = csv.reader(sources.read_lines("timely/diseases.tsv")[1:], delimiter="\t")
    tree = replace(
        DiseaseTree.from_numbers(entries),
        entry_terms=entry_terms,
        scope_notes={descriptors[descriptor]: note for descriptor, _, note in notes if note},
        lncrnas=_read_lncrna_links("lncrna-disease", "diseases", lncrna_column=0),
        descriptors=descriptors,
        corrections={
            (fold_name(name), fold_name(wrong)): right
            for name, (wrong, right) in additions["corrections"].items()
        },
    )
    _ = tree.index  # Built now, so that the disk cache includes it.
    return tree


@functools.cache
@sources.cache_parsed(*MIRBASE_FILES)
def load_mirbase() -> MirnaCatalog:
    """Load the human miRNAs of miRBase, their former names and their family labels."""
    loci = defaultdict(list)
    for hairpin in read_hairpins():
        loci[mirna_stem(hairpin["ID"])].append(hairpin)
    lines = (line.partition("\t") for line in sources.read_lines("mirbase22/aliases.txt"))
    aliases = {accession: names.strip(";").split(";") for accession, _, names in lines}
    families, clusters = _read_families(), _read_clusters()
    records = {}
    for stem, hairpins in loci.items():
        accessions = [hairpin["Accession"] for hairpin in hairpins]
        arms = (hairpin[arm] for hairpin in hairpins for arm in ("Mature1_ID", "Mature2_ID"))
        records[stem] = MirnaRecord(
            sequence=_select_guide_strand(hairpins[0], aliases),
            family=next(filter(None, map(families.get, accessions)), None),
            cluster=next(filter(None, map(clusters.get, accessions)), None),
            mature_names=tuple(dict.fromkeys(filter(None, arms))),
        )
    renamed = _find_former_names(loci, aliases)
    for label, members in _find_family_labels(loci, renamed).items():
        renamed.pop(label, None)
        records[label] = MirnaRecord(family=records[members[0]].family, family_members=members)
    lncrnas = _read_lncrna_links("mirna-lncrna", "mirnas", lncrna_column=1)
    return MirnaCatalog(records, renamed, lncrnas)


def read_hairpins() -> list[Hairpin]:
    """Read miRBase's human hairpins, each with its accession, name and mature products."""
    return list(csv.DictReader(sources.read_lines("mirbase22/human.tsv"), delimiter="\t"))


def _select_guide_strand(hairpin: Hairpin, aliases: Mapping[str, Sequence[str]]) -> str | None:
    """Return the sequence of the arm that miRBase once named without a suffix, and not with `*`.

    Where the names do not decide, the arm that was registered first is the guide.
    """

    def rank_arm(arm: str) -> tuple[bool, bool, str]:
        accession = hairpin[f"{arm}_Acc"]
        names = aliases.get(accession, ())
        is_passenger = any(name.endswith("*") for name in names)
        return is_passenger, all(name.endswith(("-5p", "-3p")) for name in names), accession

    arms = [arm for arm in ("Mature1", "Mature2") if hairpin[f"{arm}_Seq"]]
    return hairpin[f"{min(arms, key=rank_arm)}_Seq"] if arms else None


def _find_former_names(
    loci: Mapping[str, Sequence[Hairpin]], aliases: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Return the stems of former hairpin and mature names that have exactly one successor."""
    renamed: dict[str, str] = {}
    # A hairpin's name comes last, and so takes precedence.
    for columns in (("Mature1_Acc", "Mature2_Acc"), ("Accession",)):
        successors = defaultdict(set)
        for stem, hairpins in loci.items():
            for accession in (hairpin[column] for hairpin in hairpins for column in columns):
                for name in aliases.get(accession, ()):
                    successors[mirna_stem(name)].add(stem)
        renamed |= {old: min(new) for old, new in successors.items() if len(new) == 1}
    return {old: new for old, new in renamed.items() if old not in loci}


def _find_family_labels(
    loci: Mapping[str, Sequence[Hairpin]], renamed: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    """Return the members of each bare name, such as hsa-mir-29, that is not a single miRNA."""
    groups = defaultdict(list)
    for stem in sorted(loci):
        groups[re.sub(r"(?<=\d)[a-z]+$", "", stem)].append(stem)

    def is_family(label: str, members: Sequence[str]) -> bool:
        if label in loci or label in _CLUSTER_MEMBER_NAMES or len(members) < 2:
            return False
        others = (
            hairpin for stem in members if stem != renamed.get(label) for hairpin in loci[stem]
        )
        return label not in renamed or any(h["Accession"] < _FIRST_LATE_ACCESSION for h in others)

    return {label: tuple(stems) for label, stems in groups.items() if is_family(label, stems)}


def _read_families() -> dict[str, str]:
    families, family = {}, ""
    for line in sources.read_lines("mirbase22/miFam.dat"):
        if line.startswith("ID"):
            family = line.split()[1]
        elif line.startswith("MI"):
            families[line.split()[1]] = family
    return families


def _read_clusters() -> dict[str, str]:
    lines = sources.read_lines("mirbase22/hsa.gff3")
    features = (line.split("\t") for line in lines if "_primary_transcript" in line)
    hairpins = sorted(
        (fields[0], int(fields[3]), int(fields[4]), re.findall(r"MI\d+", fields[8])[0])
        for fields in features
        if len(fields) > 8
    )
    clusters, cluster, last_chromosome, last_end = {}, "", "", 0
    for chromosome, start, end, accession in hairpins:
        if chromosome != last_chromosome or start - last_end > CLUSTER_GAP:
            cluster = f"{chromosome}:{start}"
        clusters[accession], last_chromosome, last_end = cluster, chromosome, end
    sizes = Counter(clusters.values())
    return {accession: cluster for accession, cluster in clusters.items() if sizes[cluster] > 1}


def _read_lncrna_links(table: str, side: str, lncrna_column: int) -> dict[str, list[str]]:
    """Read one of TCRWMDA's tables, which number miRNAs and diseases as HMDD v2.0 does."""
    lncrnas = [name for _, name in sources.read_worksheet("lncrna/lncrna name.xlsx")]
    names = sources.read_names(f"hmdd2/{side}.txt")
    links = defaultdict(list)
    for pair in np.loadtxt(sources.fetch(f"lncrna/{table}.txt"), dtype=int) - 1:
        links[names[pair[1 - lncrna_column]]].append(lncrnas[pair[lncrna_column]])
    return dict(links)
