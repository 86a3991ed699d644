// Figures of genes' values in each sample: the chosen gene, and the best ones.
const TOP_GENES = 25;
const MAX_GROUPS_IN_SIGHT = 12;
const GOLDEN_RATIO = 0.6180339887;

// A log axis that has room for zero. Values that came as logarithms are drawn as they are.
function valueAxis({ unit, offset }, values) {
  if (offset === null) return { heights: values, yaxis: axis(unit) };
  const height = (value) => Math.log10(value + offset);
  const [low, high] = extent(values);
  const span = height(high) - height(low);
  const powers = range(Math.ceil(height(high) - Math.log10(offset)) + 2).map((step) => 10 ** (step + Math.floor(Math.log10(offset))));
  const steps = span > 2.5 ? [1] : span > 0.7 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
  const ticks = [0, ...powers.flatMap((power) => steps.map((step) => step * power))];
  const middle = (height(low) + height(high)) / 2;
  const reach = Math.max(0.56 * span, 0.2);
  const marks = { tickvals: ticks.map(height), ticktext: ticks.map(formatted), range: [middle - reach, middle + reach] };
  return { heights: values.map(height), yaxis: axis(unit, marks) };
}

// Sets up the panel's menus for a contrast, and gives the function that draws a gene in it.
function genePanel(view) {
  const { columns, compared } = view.explorer;
  const all = range(view.counts.samples.length);
  const crowded = !columns[0].time && groupsOf(columns.filter((one) => !one.measurement), all).length > MAX_GROUPS_IN_SIGHT;
  const state = { along: Math.max(columns.findIndex((one) => one.time || one.measurement), 0), all: Number(!crowded) };
  const draw = (row) => drawGene(view, row, columns[state.along], state.all ? all : compared);
  const [controls, redraw] = [byId("gene-controls"), () => draw(view.chosen)];
  controls.replaceChildren();
  menu(controls, "Across", columns.map(({ title }, place) => [place, title]), state, "along", redraw);
  if (compared.length < all.length) menu(controls, "Samples", [[1, "all"], [0, "those compared"]], state, "all", redraw);
  return draw;
}

function drawGene(view, row, along, samples) {
  const { table, counts, explorer } = view;
  const [name, id, element] = [nameOf(view, row), table.ids[row], byId("gene-counts")];
  const [values, status] = [counts.of(id), table.named("status")?.[row] ?? "ok"];
  byId("gene-name").textContent = name === id ? id : `${name} (${id})`;
  const absent = "To stay small, this file has the counts of the better genes only.";
  const part = counts.total > counts.samples.length && `in ${formatted(counts.samples.length)} of the samples`;
  const facts = [...geneFacts(view, row), status !== "ok" && status, part].filter(Boolean).join(", ");
  byId("gene-facts").textContent = values ? facts : `${facts}. ${absent}`;
  if (!values) return Plotly.purge(element);
  const { heights, yaxis } = valueAxis(counts, values.map((value, sample) => (samples.includes(sample) ? value : NaN)));
  const others = explorer.columns.filter((column) => column !== along && !column.measurement);
  const [levels, isCourse] = [groupsOf([along], samples), along.time || along.measurement];
  const series = others.length || isCourse ? groupsOf(others, samples) : levels;
  const places = levels.map(({ members }, place) => (along.places ? (along.places[along.codes[members[0]]] ?? NaN) : place));
  const placeOf = new Map(levels.flatMap(({ members }, place) => members.map((sample) => [sample, places[place]])));
  const width = others.length ? 0.8 / series.length : 0.8;
  const traces = series.flatMap(({ name, members }, number) => {
    const [color, shift] = [colourOf(number, series.length), isCourse || !others.length ? 0 : (number + 0.5) * width - 0.4];
    const spread = (place) => (isCourse ? 0 : 0.6 * width * (((place * GOLDEN_RATIO + 0.5) % 1) - 0.5));
    const cells = groupsOf([along], members).map((cell) => [placeOf.get(cell.members[0]) + shift, median(pick(heights, cell.members))]);
    // Over time a line joins the medians, and otherwise each is a bar.
    const path = isCourse ? cells : cells.flatMap(([x, y]) => [[x - 0.4 * width, y], [x + 0.4 * width, y], [null, null]]);
    const points = {
      name: plain(name, 20),
      legendgroup: String(number),
      x: members.map((sample, place) => placeOf.get(sample) + shift + spread(place)),
      y: pick(heights, members),
      hovertext: members.map((sample) => sampleText({ ...counts, flags: [] }, explorer.columns, sample, formatted(values[sample]))),
      marker: { color, symbol: SYMBOLS[number % SYMBOLS.length], size: samples.length > 100 ? 5 : 8, opacity: 0.8 },
    };
    const [x, y] = [0, 1].map((side) => path.map((point) => point[side]));
    const line = { x, y, mode: "lines", line: { color: isCourse ? color : LOOK.ink, width: 1.5 }, hoverinfo: "skip" };
    const isReplicated = cells.length <= members.length / 2 || !along.measurement;
    return isReplicated ? [points, { ...line, legendgroup: String(number), showlegend: false }] : [points];
  });
  const [first, last] = extent(places);
  const isTight = along.places && places.some((place, at) => place - places[at - 1] < (last - first) / 16);
  const ticks = isTight ? {} : namedTicks(places, levels.map((one) => one.name));
  return chart(element, traces, {
    xaxis: axis(plain(along.title), { ...ticks, range: along.places ? padded([first, last], 0.06) : [-0.6, last + 0.6] }),
    yaxis,
    margin: { l: 50, r: 5, t: others.length ? 48 : 28, b: 40 },
    ...legend(others.length ? series.length : 0, others.map(({ title }) => title).join(", ")),
  });
}

async function drawTopGenes(view) {
  const { table, counts, explorer } = view;
  const element = byId("top-genes");
  const rows = table.best.slice(0, TOP_GENES).filter((row) => !Number.isNaN(table.named("padj")[row]) && counts.of(table.ids[row]));
  element.parentElement.hidden = !rows.length;
  if (!rows.length) return;
  // Time goes last, so that each group's course reads from left to right.
  const columns = [...explorer.columns].sort((a, b) => (a.time || a.measurement) - (b.time || b.measurement));
  const samples = groupsOf(columns, explorer.compared).flatMap(({ members }) => members);
  const groups = groupsOf(columns.filter((one, place) => !one.measurement && !(one.time && place)), explorer.compared);
  const mean = (values) => values.filter(Number.isFinite).reduce((sum, one, _, known) => sum + one / known.length, 0);
  const genes = rows.map((row) => {
    const values = pick(counts.of(table.ids[row]), samples);
    const logs = values.map((value) => (counts.prior === null ? value : Math.log2(value + counts.prior)));
    const centre = mean(logs);
    const deviation = Math.sqrt((mean(logs.map((one) => (one - centre) ** 2)) * logs.length) / (logs.length - 1)) || 1;
    const scores = logs.map((one) => (one - centre) / deviation);
    let start = 0;
    const means = groups.map(({ members }) => mean(scores.slice(start, (start += members.length))));
    const text = samples.map((sample, place) => lines(nameOf(view, row), counts.samples[sample], formatted(values[place])));
    return { row, scores, text, highest: means.indexOf(Math.max(...means)) };
  });
  genes.sort((a, b) => a.highest - b.highest);
  let end = -0.5;
  const edges = groups.map(({ members }) => (end += members.length));
  const colorbar = { title: { text: "Standard deviations", side: "right" }, thickness: 10, len: 0.5, outlinewidth: 0 };
  const colorscale = [[0, "#053061"], [0.25, "#6bacd1"], [0.5, "#f7f7f7"], [0.75, "#e48066"], [1, "#67001f"]];
  const [z, hovertext] = [genes.map(({ scores }) => scores), genes.map(({ text }) => text)];
  const middles = groups.map(({ members }, number) => edges[number] - members.length / 2);
  const bare = { showline: false, ticks: "", fixedrange: true };
  await chart(element, [{ type: "heatmap", z, hovertext, zmin: -3, zmax: 3, colorscale, colorbar }], {
    xaxis: axis("", { ...bare, ...namedTicks(middles, groups.map(({ name }) => name)) }),
    yaxis: axis("", { ...bare, ...namedTicks(range(genes.length), genes.map(({ row }) => nameOf(view, row))), autorange: "reversed" }),
    shapes: edges.slice(0, -1).map((x) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { width: 1 } })),
    margin: { l: 50, r: 10, t: 28, b: 40 },
  });
  element.on("plotly_click", ({ points }) => view.choose(genes[points[0].y].row));
}
