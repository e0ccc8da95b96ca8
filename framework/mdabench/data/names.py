"""Normalization and comparison of miRNA and disease names."""

import functools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from mdabench.arrays import Matrix, ratio

HUMAN = "hsa-"
#: Words that begin with the same six letters count as one: leukemia and leukemic.
STEM_LENGTH = 6
_MAX_MIRNA_LENGTH = 60

# Only a numbered miRNA has a locus suffix: kshv-miR-K12-1 and -2 are different miRNAs. Loci are
# numbered below 20, so miR-17-92 is a cluster and not a locus of miR-17.
_NUMBERED_MIRNA = re.compile(
    r"(?P<stem>(?:[a-z0-9]+-)?(?:mir|let|lin)-[1-9][^-*]*)(?:-1?\d)?(?:-[35]p)?\*?"
)
_TYPED_MIRNA = re.compile(
    r"(?:(?P<species>[a-z]{3,4}\d?)-?)?"
    r"(?:(?P<family>mir(?=-?\d)|let(?=-?7)|lin(?=-?4(?!\d)))-?"
    r"|(?:mir|mirna|microrna)-(?=[a-z]*-?\d))"
    r"(?P<rest>[a-z]*-?\d[a-z\d]*(?:-[v\d][a-z\d]*){0,3}\*?)"
)
# A placeholder such as "miRNA 7", or the symbol of a host gene such as MIR17HG.
_NOT_MIRNA = re.compile(r"(?i)mi(cro)?rna[ _]\d+|.*hg")
_HYPHENS = re.compile(r"[\s_.\u2010-\u2015\u2212-]+")
_ACCENTS = re.compile(r"[\u0300-\u036f]")


def normalize_case(name: str) -> str:
    """Return `name` in lower case, without accents or surrounding white space."""
    if name.isascii():
        return name.strip().lower()
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", name.strip()))
    return unicodedata.normalize("NFC", unaccented).casefold()


@functools.lru_cache(maxsize=1 << 16)
def fold_name(name: str) -> str:
    """Remove letter case, accents, spaces and punctuation from a disease name.

    Args:
        name: The name. A plus sign, as in HER2+, is preserved.
    """
    return re.sub(r"[^\w+]+|_", "", normalize_case(name))


def mirna_stem(name: str) -> str:
    """Remove letter case, locus and arm from a miRNA name.

    Args:
        name: A name as miRBase spells it. hsa-miR-125b-1-3p gives hsa-mir-125b. A viral name such
            as kshv-miR-K12-1 keeps its suffixes.
    """
    lowered = name.strip().lower()
    match = _NUMBERED_MIRNA.fullmatch(lowered)
    return match["stem"] if match else lowered


@functools.lru_cache(maxsize=1 << 16)
def standardize_mirna_name(name: str) -> str | None:
    """Return miRBase's spelling of miR21 or hsa.miR.21, in lower case; None for other text."""
    if len(name) > _MAX_MIRNA_LENGTH or _NOT_MIRNA.fullmatch(name.strip()):
        return None
    match = _TYPED_MIRNA.fullmatch(_HYPHENS.sub("-", normalize_case(name)))
    if match is None:
        return None
    species = f"{match['species']}-" if match["species"] else HUMAN
    return f"{species}{match['family'] or 'mir'}-{match['rest']}"


def is_numbered_mirna(name: str) -> bool:
    """Return whether `name` has a miRBase number, unlike a viral name, a lncRNA or an ID."""
    return bool(_NUMBERED_MIRNA.fullmatch(standardize_mirna_name(name) or ""))


def get_mirna_key(name: str) -> str:
    """Return the text that all spellings, loci and arms of the miRNA `name` share."""
    standard = standardize_mirna_name(name)
    return mirna_stem(standard) if standard else _HYPHENS.sub("-", normalize_case(name))


def split_words(name: str) -> list[str]:
    """Return the words of `name`, in lower case and sorted, without punctuation."""
    return sorted(re.findall(r"[^\W_]+\+?", re.sub("['\u2019]", "", normalize_case(name))))


def name_similarity(names: Sequence[str]) -> Matrix:
    """Compute the cosine similarity of names by their words, weighted by rarity.

    Args:
        names: The disease names.

    Returns:
        A matrix of names x names.
    """
    stems = [
        sorted({word[:STEM_LENGTH] if word.isalpha() else word for word in split_words(name)})
        for name in names
    ]
    _, columns, counts = np.unique(
        [stem for name in stems for stem in name], return_inverse=True, return_counts=True
    )
    rows = np.repeat(np.arange(len(names)), list(map(len, stems)))
    weights = np.log(len(names) / counts)[columns]
    # A word of only one name affects only the diagonal. The others fit in a dense matrix.
    is_shared = counts[columns] > 1
    shared_columns = np.cumsum(counts > 1)[columns[is_shared]] - 1
    vectors = np.zeros((len(names), np.count_nonzero(counts > 1)))
    vectors[rows[is_shared], shared_columns] = weights[is_shared]
    products = vectors @ vectors.T
    np.fill_diagonal(products, np.bincount(rows, weights**2, len(names)))
    lengths = np.sqrt(products.diagonal())
    return ratio(products, np.outer(lengths, lengths))
