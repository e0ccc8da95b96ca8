"use strict";
const collator = new Intl.Collator("en", { numeric: true });

function sortTable(heading) {
  const table = heading.closest("table");
  const reversed = { ascending: "descending", descending: "ascending" };
  const order = reversed[heading.getAttribute("aria-sort")] ?? heading.dataset.order;
  const isNumeric = heading.classList.contains("number");
  const getKey = (row) => {
    const cell = row.cells[heading.cellIndex];
    return (isNumeric ? cell.dataset.value : cell.textContent) ?? "";
  };
  const compareKeys = isNumeric ? (a, b) => a - b : collator.compare;
  const sign = order === "ascending" ? 1 : -1;
  // A row without a value stays last in both directions.
  const rows = [...table.tBodies[0].rows].toSorted(
    (a, b) => !getKey(a) - !getKey(b) || sign * compareKeys(getKey(a), getKey(b)),
  );
  table.tBodies[0].append(...rows);
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
}

function traceCurves(curveId) {
  for (const figure of document.querySelectorAll("figure")) {
    figure.querySelectorAll(".traced").forEach((curve) => curve.classList.remove("traced"));
    const curves = [...figure.getElementsByClassName(curveId)];
    curves.forEach((curve) => curve.classList.add("traced"));
    figure.classList.toggle("tracing", curves.length > 0);
    const legend = figure.querySelector(".trace-legend");
    legend.textContent = JSON.parse(figure.dataset.curves)[curveId]?.join(", ") ?? "";
    legend.hidden = !curves.length;
  }
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortTable(heading));
}

// The downloads come from the page itself, so they work without the figures directory.
for (const link of document.querySelectorAll(".svg-download")) {
  const svg = new XMLSerializer().serializeToString(link.closest("figure").querySelector("svg"));
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
}

const overflowObserver = new ResizeObserver((entries) => {
  requestAnimationFrame(() => {
    for (const { target } of entries) {
      target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
    }
  });
});
for (const region of document.querySelectorAll(".scroll")) {
  const hint = { className: "scroll-hint", textContent: "Scroll sideways for more →", hidden: true };
  region.before(Object.assign(document.createElement("p"), hint));
  overflowObserver.observe(region);
}

const traceControl = document.getElementById("trace");
if (traceControl) {
  traceControl.addEventListener("change", () => traceCurves(traceControl.value));
  // Browsers may restore the control's value after Back, without a change event.
  addEventListener("pageshow", () => setTimeout(() => traceCurves(traceControl.value)));
}
