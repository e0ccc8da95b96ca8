const data = JSON.parse(document.getElementById("lookup-data").textContent);
const [queryInput, predictorSelect, matchList, summaryLine, candidateTable] = [
  "query", "predictor", "matches", "lookup-summary", "candidates",
].map((id) => document.getElementById(id));
const MAX_MATCHES = 12;
const labelSets = data.labelSets.map(({ positives, disease, mirna, ...rest }) => (
  { ...rest, positives: new Set(positives), disease: new Set(disease), mirna: new Set(mirna) }
));
const subjects = ["disease", "mirna"].flatMap((side) =>
  data.names[side].map((name, index) => ({ side, name, index, aliases: data.aliases[side][index] })),
);
const searchIndex = buildSearchIndex(subjects);
let selected;

// Three bytes for each candidate: the high and low byte of its index, and its rank.
function* unpackCandidates({ entries }, { side, index }) {
  const bytes = atob(entries.slice(4 * data.length * index, 4 * data.length * (index + 1)));
  for (let start = 0; start < bytes.length; start += 3) {
    const [high, low, rank] = [0, 1, 2].map((offset) => bytes.charCodeAt(start + offset));
    const other = 256 * high + low;
    const [mirna, disease] = side === "mirna" ? [index, other] : [other, index];
    const name = side === "mirna" ? data.names.disease[other] : data.names.mirna[other];
    if (rank) yield { rank, name, mirna, disease, pair: mirna * data.names.disease.length + disease };
  }
}

function coversPair(labelSet, { mirna, disease }) {
  return labelSet.disease.has(disease) && labelSet.mirna.has(mirna) && !labelSet.borrowed[disease];
}

function describeLabelSet(labelSet, candidates) {
  const sources = selected.side === "disease" && labelSet.borrowed[selected.index];
  if (sources) {
    return `“${labelSet.name}” confirms nothing here: its labels for this disease are those of ${sources.join(", ")}.`;
  }
  const covered = candidates.filter((candidate) => coversPair(labelSet, candidate));
  const count = covered.filter(({ pair }) => labelSet.positives.has(pair)).length;
  if (!covered.length) return `“${labelSet.name}” does not cover ${selected.side === "disease" ? "this disease" : "these pairs"}.`;
  const total = covered.length < candidates.length ? `the ${covered.length} that it covers` : covered.length;
  return `“${labelSet.name}” confirms ${count} of ${total}.`;
}

function describeList(predictor, candidates) {
  if (!selected) return `No disease or miRNA of this run matches “${queryInput.value}”.`;
  if (!predictor[selected.side]) return `The scores of ${predictor.name} compare only within one disease.`;
  const tieSize = predictor[selected.side].ties[selected.index];
  const subject = `${selected.name}: ${predictor.name}`;
  if (!candidates.length) {
    return tieSize
      ? `${subject} gives its top ${tieSize} candidates the same score, so it has no top ${data.length}.`
      : `${subject} scores no candidate.`;
  }
  return [
    `${selected.name}: the top ${candidates.length} of ${predictor.name}.`,
    ...(tieSize ? [`The next ${tieSize} have the same score, and are not listed.`] : []),
    ...labelSets.map((labelSet) => describeLabelSet(labelSet, candidates)),
  ].join(" ");
}

function showCandidates() {
  const predictor = data.predictors[predictorSelect.selectedIndex];
  const lists = selected && predictor[selected.side];
  const candidates = lists ? [...unpackCandidates(lists, selected)] : [];
  candidateTable.tBodies[0].replaceChildren();
  for (const candidate of candidates) {
    const confirming = labelSets
      .filter((labelSet) => coversPair(labelSet, candidate) && labelSet.positives.has(candidate.pair))
      .map(({ name }) => name);
    const row = candidateTable.tBodies[0].insertRow();
    for (const text of [candidate.rank, candidate.name, confirming.join(", ")]) {
      row.insertCell().textContent = text;
    }
    row.cells[0].className = "number";
  }
  candidateTable.hidden = !candidates.length;
  summaryLine.textContent = describeList(predictor, candidates);
}

function selectSubject(subject, button) {
  selected = subject;
  for (const other of matchList.children) other.setAttribute("aria-pressed", other === button);
  showCandidates();
}

function showMatches() {
  const query = queryInput.value.trim();
  const matches = query ? searchNames(searchIndex, query) : [{ subject: subjects[data.start], isExact: true }];
  const buttons = matches.slice(0, MAX_MATCHES).map(({ subject, alias }) => {
    const button = document.createElement("button");
    button.textContent = alias ? `${subject.name} (${alias})` : subject.name;
    button.addEventListener("click", () => selectSubject(subject, button));
    return button;
  });
  matchList.replaceChildren(...buttons);
  selectSubject(matches[0]?.subject, buttons[0]);
  if (matches.length && !matches[0].isExact) matchList.prepend("Closest matches:");
  if (matches.length > MAX_MATCHES) matchList.append(`and ${matches.length - MAX_MATCHES} more`);
}

predictorSelect.append(...data.predictors.map(({ name }) => new Option(name)));
predictorSelect.addEventListener("change", showCandidates);
queryInput.addEventListener("input", showMatches);
// Browsers may restore the controls' values after Back, without an event of their own.
addEventListener("pageshow", ({ persisted }) => persisted && showCandidates());
showMatches();
