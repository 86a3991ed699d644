// The table to search, sort and download. Only one page of rows is ever in the document, which keeps 60,000 genes
// quick. Cells are set as text, never as HTML.
const PAGE = 20;
const FORMULA_LIKE = new RegExp(`^(?:${DATA.formula})`);
const collator = new Intl.Collator("en", { numeric: true });

function onChoice(row, chosen) {
  row.tabIndex = 0;
  row.addEventListener("click", chosen);
  row.addEventListener("keydown", ({ key }) => key === "Enter" && chosen());
}

class Listing {
  element = byId("listing");

  constructor() {
    byId("search").addEventListener("input", () => this.search());
    byId("calls").addEventListener("change", () => this.search());
    byId("previous").addEventListener("click", () => this.show(this.start - PAGE));
    byId("next").addEventListener("click", () => this.show(this.start + PAGE));
    byId("download").addEventListener("click", () => this.download());
  }

  // The search stays, so that the same genes can be followed from one contrast to the next.
  open(view) {
    Object.assign(this, { view, table: view.table, ordered: view.table.best, words: null });
    this.element.tHead.replaceChildren();
    const row = this.element.tHead.insertRow();
    for (const column of this.table.columns) {
      const [heading, button] = ["th", "button"].map((tag) => document.createElement(tag));
      button.textContent = formatted(column.name);
      heading.classList.toggle("number", Boolean(column.bytes));
      heading.addEventListener("click", () => this.sort(column, heading));
      heading.append(button);
      row.append(heading);
    }
    this.search();
  }

  show(start) {
    this.start = start;
    const body = this.element.tBodies[0];
    body.replaceChildren();
    for (const row of this.found.slice(start, start + PAGE)) {
      const line = body.insertRow();
      for (const { values, bytes } of this.table.columns) {
        const cell = line.insertCell();
        cell.textContent = formatted(values[row]);
        cell.classList.toggle("number", Boolean(bytes));
      }
      if (this.view.explorer) onChoice(line, () => this.view.choose(row));
    }
    this.mark();
    const [first, last, total] = [start + 1, start + body.rows.length, this.found.length].map(formatted);
    byId("count").textContent = this.found.length ? `${first} to ${last} of ${total}` : "Nothing matches";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE >= this.found.length;
  }

  mark() {
    [...this.element.tBodies[0].rows].forEach((line, place) => {
      line.ariaCurrent = this.found[this.start + place] === this.view.chosen;
    });
  }

  search() {
    const query = byId("search").value.trim().toLowerCase();
    const among = byId("calls").checked ? this.ordered.filter((row) => this.table.called[row]) : this.ordered;
    this.found = query ? this.matching(among, query) : among;
    this.show(0);
  }

  matching(rows, query) {
    this.words ??= this.table.columns.filter(({ bytes }) => !bytes).map(({ values }) => values.map((one) => one.toLowerCase()));
    const found = rows.filter((row) => this.words.some((words) => words[row].includes(query)));
    // A query that matches nothing as a whole may be a pasted list of names.
    const names = new Set(found.length ? [query] : query.split(/[\s,;]+/));
    names.delete("");
    const isNamed = (row) => this.words.some((words) => names.has(words[row]));
    // TP53 comes before TP53BP1.
    return [...rows.filter(isNamed), ...found.filter((row) => !isNamed(row))];
  }

  sort({ values, bytes }, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = bytes ? (a, b) => (a > b) - (a < b) : collator.compare;
    const isEmpty = (row) => Number.isNaN(values[row]) || values[row] === "";
    // Empty cells stay last either way, and ties stay best first.
    const filled = this.table.best.filter((row) => !isEmpty(row));
    filled.sort((a, b) => sign * compare(values[a], values[b]));
    this.ordered = [...filled, ...this.table.best.filter(isEmpty)];
    this.search();
  }

  download() {
    // As in write_table, an apostrophe keeps a spreadsheet from running text as a formula.
    const text = (value) => `"${FORMULA_LIKE.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
    const number = (value, digits) => (Number.isNaN(value) ? "" : digits ? Number(value.toPrecision(digits)) : value);
    const { columns } = this.table;
    const cells = (row) => columns.map(({ values, bytes, digits }) => (bytes ? number(values[row], digits) : text(values[row])));
    const rows = [columns.map(({ name }) => text(name)), ...this.found.map(cells)];
    const link = document.createElement("a");
    // The byte order mark tells Excel that the text is UTF-8.
    link.href = URL.createObjectURL(new Blob(["\ufeff", ...rows.map((row) => `${row.join(",")}\n`)], { type: "text/csv" }));
    link.download = `${this.view.name.replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 80)}.csv`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
}
