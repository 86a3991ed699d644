// Reads what packing.py wrote. A column is unpacked when it is first needed.
const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const unpacked = new Map();

const range = (length) => Array.from({ length }, (_, place) => place);

function inflated(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function numbers(response, width) {
  const planes = new Uint8Array(await response.arrayBuffer());
  const values = new Float64Array(planes.length / width);
  const float = new DataView(new ArrayBuffer(8));
  for (let place = 0; place < values.length; place++) {
    for (let byte = 0; byte < width; byte++) float.setUint8(byte, planes[byte * values.length + place]);
    values[place] = float.getFloat64(0);
  }
  return values;
}

function unpack({ blob, bytes }) {
  const key = `${blob} ${bytes}`;
  if (!unpacked.has(key)) {
    const response = inflated(DATA.blobs[blob]);
    unpacked.set(key, bytes ? numbers(response, bytes) : response.json());
  }
  return unpacked.get(key);
}

// A table's columns, and its rows from the best down, in the order of best_first in Python.
async function unpackTable(packed) {
  const columns = await Promise.all(packed.columns.map(async (column) => ({ ...column, values: await unpack(column) })));
  const named = (name) => columns.find((column, place) => place > 0 && column.name === name)?.values;
  const table = { columns, named, ids: columns[0].values, best: range(columns[0].values.length) };
  if (packed.called) {
    table.called = await unpack(packed.called);
    const rising = (values, value) => values.map((one) => (Number.isNaN(one) ? Infinity : value(one)));
    const [padj, pvalue] = ["padj", "pvalue"].map((name) => rising(named(name), (one) => one));
    const weakness = rising(named("statistic") ?? pvalue.map(() => 0), (one) => -Math.abs(one));
    table.best.sort((a, b) => padj[a] - padj[b] || pvalue[a] - pvalue[b] || weakness[a] - weakness[b] || a - b);
  }
  return table;
}

// A fit's values. `of` gives a gene's in each sample, or null if the file had no room for them.
async function unpackCounts(packed) {
  const [genes, values] = await Promise.all([unpack(packed.genes), unpack(packed.values)]);
  const rows = new Map(genes.map((id, row) => [id, row * packed.sizes.length]));
  const of = (id) => (rows.has(id) ? packed.sizes.map((size, sample) => values[rows.get(id) + sample] / size) : null);
  return { ...packed, of };
}

// The page's policy lets this one script run, by its digest.
async function loadPlotly() {
  const script = document.createElement("script");
  script.textContent = await inflated(byId("plotly").textContent).text();
  document.head.append(script);
}
