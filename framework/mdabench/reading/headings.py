"""What a column heading, a label or a file name says about its content."""

import re

from mdabench.data.names import fold_name

_ROLES = {
    "mirna": r"(hsa|mature)?(mir|mirna|microrna)s?(name|id|symbol|index|idx)?s?",
    "disease": r"(dis|disease|phenotype|condition)s?(name|id|term|index|idx)?s?",
    "label": r"(true|is|y)?(label|class|associated|association|known|truth|true|y)|groundtruth",
    "rank": r"(mean|avg|average|median|final|global|overall)?rank(ing|s)?|position|top",
    # Scores for which lower is probably better.
    "cost": r".*([pq]val|distance|dissimilar|divergence|rmse|residual|fdr|bonferroni|padj|adjp).*"
    r"|.*energy(score)?|(adj|adjusted)?(p|q|eval|evalue)|dist|mse|mae|rmsd|mfe|deltag|cost|penalty"
    r"|(recon|reconstruction|prediction|mean|abs|absolute|squared|test|val)*(loss|error)",
    "score": r".*(score|probability)s?|y?(pred|prob|proba)|predict(ion|ions|ed)|values?|weight",
    "pmid": r"pmids?|pubmed(id)?s?",
    "year": r"(pub|publication)?(year|date)",
    "causal": r"(is)?causal(ity)?",
    "mesh": r"(disease)?mesh(name|term|heading)?",
    "species": r"(species|organism|taxon|taxonomy|tax)(name|id)?",
    "category": r"category|code|evidence(code|type)",
    "description": r"description|title",
    "index": r"index|idx|id|no|number|row|unnamed0",
}
_HEADING = re.compile("|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items()))
_DISEASE_KEYWORD = re.compile(
    r"(?i)neoplasm|cancer|tumou?r|disease|disorder|syndrome|diabetes|infection|failure|injur"
    r"|(oma|itis|osis|emia|pathy)\b"
)
_MAX_DISEASE_WORDS = 6
TOTAL_LABEL = re.compile(r"(?i:(grand )?totals?|sum|mean|average):?|All")

#: Each tag, with the pattern of a lowercase word of a file name that implies it.
_FILE_TAGS = {
    "mirna": r".*(mirna|microrna).*|(mi|mir|m|mm|ms|mf|mfs|mss|sm|km|fm|fs|rna)|mi?r?(sim|gip).*",
    "disease": r".*disease.*|(dis|di|d|dd|ds|dss|sd|kd|ss)|d(is)?(sim|gip).*|mesh|sem(antic.*)?",
    "other entity": r".*(lnc|circ|drug|protein|microbe|pirna|target).*|(gene|mrna)s?",
    "negative": r"neg(ative|atives|a)?|unknown|unlabell?ed|non|zeros?",
    "split": r"(train|test|val|valid|fold|cv)(ing|ation)?(s|set|data)?",
    "kernel": r".*(gip|gauss|kernel).*|g|gs|gsm|km|kd|gm|gd|cos(ine)?|jaccard",
    "mask": r"mask(ed)?|weight(s|ed)?|w",
    "functional": r".*(misim|func).*|f|fs|fsm|mf|mfs|fun|fm",
    "semantic": r".*(semantic|mesh).*|sem|s|ss|ssm|dss",
}


def infer_role(heading: str) -> str | None:
    """Return the key of `_ROLES` that matches a column heading, ignoring a bracketed suffix."""
    match = len(heading) < 40 and _HEADING.fullmatch(fold_name(re.sub(r"[(\[].*", "", heading)))
    return match.lastgroup if match else None


def has_disease_keyword(text: str) -> bool:
    """Return whether `text` is short and contains a word that is typical of disease names."""
    return text.count(" ") < _MAX_DISEASE_WORDS and bool(_DISEASE_KEYWORD.search(text))


def infer_file_tags(stem: str) -> list[str]:
    """Return the keys of `_FILE_TAGS` that a file name implies, in the order of its words."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", stem)
    words = re.findall(r"[a-z]+", re.sub("(?i)mi(cro)?rna", " mirna ", spaced).lower())
    tags = (tag for word in words for tag, p in _FILE_TAGS.items() if re.fullmatch(p, word))
    return list(dict.fromkeys(tags))
