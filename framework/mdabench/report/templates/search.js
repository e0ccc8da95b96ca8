// The name search of mdabench.resolver, for a page that works offline.
const CANCER_WORDS = ["cancer", "carcinoma", "neoplasm", "tumor", "tumour"];
const STOP_WORDS = ["of", "the", "in", "and"];
const MIN_SPELLING_SIMILARITY = 0.8;
const MIRNA_PATTERN = /^(?:([a-z]{3,4}\d?)-?)??(?:(let|lin)|mir|mirna|microrna)-?([1-9][a-z\d]*)(?:-1?\d)?(?:-[35]p)?\*?$/;

const normalizeCase = (text) => text.trim().normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
const splitWords = (text) => normalizeCase(text).replace(/['’]/g, "").match(/[\p{L}\p{N}]+\+?/gu) ?? [];
const isCancerWord = (word) => CANCER_WORDS.some((prefix) => word.startsWith(prefix));

// The text that all spellings of a name share: in any word order, or of any locus and arm.
function getKey(side, text) {
  if (side === "disease") return splitWords(text).sort().join(" ");
  const name = normalizeCase(text).replace(/[\s_.\u2010-\u2015\u2212-]+/g, "-");
  const match = MIRNA_PATTERN.exec(name);
  return match ? `${match[1] ?? "hsa"}-${match[2] ?? "mir"}-${match[3]}` : name;
}

// Twice the longest common subsequence, over the total length.
function computeSimilarity(first, second) {
  let lengths = Array(second.length + 1).fill(0);
  for (const character of first) {
    const next = [0];
    for (let index = 0; index < second.length; index++) {
      next.push(character === second[index] ? lengths[index] + 1 : Math.max(next[index], lengths[index + 1]));
    }
    lengths = next;
  }
  return (2 * lengths.at(-1)) / (first.length + second.length);
}

function matchPrefix(term, word) {
  if (CANCER_WORDS.includes(term.replace(/s$/, "")) && isCancerWord(word)) return true;
  return word.startsWith(term) || term === `${word}s`;
}

function matchMisspelling(term, word) {
  const meanings = isCancerWord(word) ? [word, ...CANCER_WORDS] : [word];
  return matchPrefix(term, word) || meanings.some((other) => computeSimilarity(term, other) >= MIN_SPELLING_SIMILARITY);
}

function buildSearchIndex(subjects) {
  const spellings = subjects.flatMap((subject) => ["", ...subject.aliases].map((alias) => {
    const text = alias || subject.name;
    return { subject, alias, key: getKey(subject.side, text), words: splitWords(text) };
  }));
  return { spellings, vocabulary: [...new Set(spellings.flatMap(({ words }) => words))] };
}

// Each match is a subject, the alias that matched, and whether the whole name did. Exact names come
// first. Misspellings are tried last, and only for diseases: similar names are unrelated miRNAs.
function searchNames({ spellings, vocabulary }, query) {
  const words = splitWords(query);
  const terms = words.some((word) => !STOP_WORDS.includes(word)) ? words.filter((word) => !STOP_WORDS.includes(word)) : words;
  const keys = { disease: getKey("disease", query), mirna: getKey("mirna", query) };
  const isExact = ({ subject, key, words: own }) => key === keys[subject.side] || own.join("") === words.join("");
  const selectByWords = (matchWord) => {
    const accepted = terms.map((term) => new Set(vocabulary.filter((word) => matchWord(term, word))));
    return (spelling) => accepted.every((set) => spelling.words.some((word) => set.has(word)));
  };
  const hasPrefixes = selectByWords(matchPrefix);
  let matches = spellings.filter((spelling) => words.length > 0 && (
    isExact(spelling) || hasPrefixes(spelling) || (spelling.subject.side === "mirna" && spelling.key.startsWith(keys.mirna))
  ));
  if (!matches.length && words.length) {
    matches = spellings.filter(({ subject }) => subject.side === "disease").filter(selectByWords(matchMisspelling));
  }
  const getOrder = (spelling) => [
    spelling.subject.name !== query.trim(), !isExact(spelling), spelling.words.length > terms.length,
    spelling.alias !== "", spelling.subject.name.length,
  ];
  const sorted = matches
    .map((spelling) => ({ ...spelling, isExact: isExact(spelling), order: getOrder(spelling) }))
    .sort((a, b) => a.order.map((value, index) => value - b.order[index]).find(Boolean) ?? 0);
  return [...Map.groupBy(sorted, ({ subject }) => subject).values()].map(([best]) => best);
}
