"use strict";
// Only one page of rows is ever in the document, which keeps 60,000 genes quick. Cells are set as text, never as HTML.
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const table = byId("listing");
const headings = [...table.tHead.rows[0].cells];
const isNumber = headings.map((heading) => heading.classList.contains("number"));
const records = JSON.parse(byId("rows").textContent).map((cells, place) => ({
  cells: cells.map((cell, column) => (isNumber[column] && cell !== null ? Number(cell) : cell)),
  words: cells.filter((_, column) => !isNumber[column]).map((cell) => cell.toLowerCase()),
  called: place < Number(table.dataset.calls),
}));
const collator = new Intl.Collator("en", { numeric: true });
let ordered = records;
let found = records;
let start = 0;

function formatted(value) {
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (size >= 100) return Math.round(value).toLocaleString("en");
  return size > 0 && size < 0.001 ? value.toExponential(2) : String(Number(value.toPrecision(3)));
}

function show(from) {
  start = from;
  const body = table.tBodies[0];
  body.replaceChildren();
  for (const record of found.slice(start, start + PAGE)) {
    const row = body.insertRow();
    record.cells.forEach((value, column) => {
      const cell = row.insertCell();
      cell.textContent = formatted(value);
      cell.classList.toggle("number", isNumber[column]);
    });
  }
  const [first, last, total] = [start + 1, start + body.rows.length, found.length].map(formatted);
  byId("count").textContent = found.length ? `${first} to ${last} of ${total}` : "Nothing matches";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= found.length;
}

function search() {
  const query = byId("search").value.trim().toLowerCase();
  const among = byId("calls").checked ? ordered.filter((record) => record.called) : ordered;
  found = among.filter((record) => record.words.some((word) => word.includes(query)));
  // A query that matches nothing as a whole may be a pasted list of names.
  const names = new Set(found.length ? [query] : query.split(/[\s,;]+/));
  names.delete("");
  const isNamed = (record) => record.words.some((word) => names.has(word));
  // TP53 comes before TP53BP1.
  found = [...among.filter(isNamed), ...found.filter((record) => !isNamed(record))];
  show(0);
}

function sortBy(column) {
  const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
  const compare = isNumber[column] ? (a, b) => (a > b) - (a < b) : collator.compare;
  const isEmpty = (record) => record.cells[column] === null || record.cells[column] === "";
  // Empty cells stay last either way, and ties stay best first.
  const filled = records.filter((record) => !isEmpty(record));
  filled.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
  ordered = [...filled, ...records.filter(isEmpty)];
  search();
}

headings.forEach((heading, column) => heading.addEventListener("click", () => sortBy(column)));
byId("search").addEventListener("input", search);
byId("calls").addEventListener("change", search);
byId("previous").addEventListener("click", () => show(start - PAGE));
byId("next").addEventListener("click", () => show(start + PAGE));
byId("preview").remove();
byId("browser").hidden = false;
search();
