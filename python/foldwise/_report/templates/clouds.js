// Figures of a contrast's table, in which every gene is a point or is counted.
// Of the points that fall in one cell of this grid only the best is drawn, and zooming in brings out the rest. That
// keeps 60,000 genes quick without WebGL, which remote desktops often lack.
const GRID = 150;
const MIN_THINNED = 3000;
const LABELLED_GENES = 8;

const nameOf = ({ table, explorer }, row) => String(table.named(explorer.names)?.[row] || table.ids[row]);

function geneFacts({ table }, row) {
  const known = ["log2fc", "padj", "mean"].filter((name) => !Number.isNaN(table.named(name)?.[row] ?? NaN));
  return known.map((name) => `${name} ${formatted(table.named(name)[row])}`);
}

function wrapped(text, width) {
  const rows = text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{1,${width}}`, "gu"));
  return lines(...rows.slice(0, 2), rows.length > 2 && shortened(rows.slice(2).join(" "), width));
}

// `x` and `y` each have the values, the axis and its range. On a log axis, values and range are logarithms.
async function cloud(element, view, x, y, shapes, labelled) {
  const { table } = view;
  const log2fc = table.named("log2fc");
  const rows = table.best.filter((row) => Number.isFinite(x.values[row]) && Number.isFinite(y.values[row]));
  const calls = rows.filter((row) => table.called[row]);
  const [down, up] = [calls.filter((row) => log2fc?.[row] < 0), calls.filter((row) => !(log2fc?.[row] < 0))];
  const kinds = [
    [rows.filter((row) => !table.called[row]), LOOK.grey, "Not called"],
    [down, LOOK.down, `Down (${formatted(down.length)})`],
    [up, LOOK.up, `${log2fc ? "Up" : "Called"} (${formatted(up.length)})`],
  ];
  const place = (row) => [x.axis.type === "log" ? 10 ** x.values[row] : x.values[row], y.values[row]];
  const visible = (members, across, upward) => {
    const cell = (value, [low, high]) => Math.floor((GRID * (value - low)) / (high - low));
    const taken = new Set();
    const shown = members.filter((row) => {
      const [column, line] = [cell(x.values[row], across), cell(y.values[row], upward)];
      if (column < 0 || column > GRID || line < 0 || line > GRID) return false;
      const isFree = !taken.has(column * (GRID + 1) + line);
      taken.add(column * (GRID + 1) + line);
      return isFree || rows.length < MIN_THINNED;
    });
    return {
      x: shown.map((row) => place(row)[0]),
      y: pick(y.values, shown),
      customdata: shown,
      hovertext: shown.map((row) => lines(...new Set([nameOf(view, row), table.ids[row]]), ...geneFacts(view, row))),
    };
  };
  const traces = kinds.map(([members, color, name]) => ({ name, marker: { color, size: 5, opacity: 0.7 }, ...visible(members, x.range, y.range) }));
  const ring = { symbol: "circle-open", size: 13, color: LOOK.ink, line: { width: 2 } };
  const named = calls.slice(0, labelled).map((row) => [x.values[row], y.values[row], nameOf(view, row)]);
  await chart(element, [...traces, { x: [], y: [], marker: ring, hoverinfo: "skip", showlegend: false }], {
    xaxis: { ...x.axis, range: [...x.range] },
    yaxis: { ...y.axis, range: [...y.range] },
    annotations: labels(element, named, x.range, y.range),
    shapes,
    ...legend(kinds.length),
  });
  element.on("plotly_click", ({ points }) => view.choose(points[0].customdata));
  element.on("plotly_relayout", () => {
    const now = kinds.map(([members]) => visible(members, element.layout.xaxis.range, element.layout.yaxis.range));
    const update = Object.keys(now[0]).map((key) => [key, now.map((trace) => trace[key])]);
    Plotly.restyle(element, Object.fromEntries(update), range(kinds.length));
  });
  view.marks.push((row) => Plotly.restyle(element, { x: [[place(row)[0]]], y: [[place(row)[1]]] }, kinds.length));
}

function drawClouds(view) {
  const { table, explorer } = view;
  const [log2fc, mean] = [table.named("log2fc"), table.named("mean")];
  const tested = table.named("pvalue").some(Number.isFinite) ? "pvalue" : "padj";
  const heights = table.named(tested).map((value) => -Math.log10(value));
  // P-values too small for a float go a little above the rest.
  const top = 1.05 * Math.max(extent(heights)[1], 1);
  const side = (values, title, more) => ({ values, axis: axis(title, more), range: padded(extent(values), 0.05) });
  const evidence = side(heights.map((one) => Math.min(one, top)), `-log10 ${tested === "padj" ? "padj" : "p-value"}`);
  const logs = mean.map((one, row) => (Number.isNaN(heights[row]) ? NaN : explorer.mean.log ? Math.log10(one) : one));
  const expression = side(logs, explorer.mean.title, explorer.mean.log ? { type: "log", dtick: 1 } : {});
  byId("mean-difference").parentElement.hidden = !log2fc;
  byId("volcano").parentElement.querySelector("b").textContent = log2fc ? "Volcano." : "Evidence and mean.";
  // A test of several groups has no one fold change, so its evidence goes against the mean.
  if (!log2fc) return [cloud(byId("volcano"), view, expression, evidence, [], LABELLED_GENES)];
  const meaning = explorer.meaning ? `<br>${wrapped(`Positive: ${explorer.meaning}`, 50)}` : "";
  const change = side(log2fc, `log2 fold change${meaning}`);
  const reach = Math.max(...change.range.map(Math.abs));
  return [
    cloud(byId("volcano"), view, { ...change, range: [-reach, reach] }, evidence, [], LABELLED_GENES),
    cloud(byId("mean-difference"), view, expression, change, [level(0)], 0),
  ];
}

function drawPvalues({ explorer: { pvalues, fdr } }) {
  byId("pvalues").parentElement.hidden = !pvalues;
  if (!pvalues) return null;
  const { heights, pi0, cut } = pvalues;
  const [width, flat] = [1 / heights.length, heights.reduce((a, b) => a + b) / heights.length];
  const line = (name, x, y, look) => ({ name, x, y, mode: "lines", line: look, hoverinfo: "skip" });
  const hovertext = heights.map((genes, bin) => `${formatted(genes)} genes from ${formatted(bin * width)} to ${formatted((bin + 1) * width)}`);
  const traces = [
    { type: "bar", x0: width / 2, dx: width, y: heights, hovertext, marker: { color: LOOK.down }, showlegend: false },
    line("If no gene differed", [0, 1], [flat, flat], GUIDE),
    line(`Genes that do not differ: π₀ = ${pi0.toFixed(2)}`, [0, 1], [pi0 * flat, pi0 * flat], { color: LOOK.mark }),
  ];
  const name = `BH's cut at ${formatted(100 * fdr)}%: p = ${formatted(cut)}`;
  if (cut >= 0) traces.push(line(name, [cut, cut], [0, Math.max(...heights)], { color: LOOK.up, width: 1.5 }));
  const key = { x: 1, xanchor: "right", y: 1, yanchor: "bottom" };
  const axes = { xaxis: axis("p-value", { range: [-0.01, 1] }), yaxis: axis("Genes") };
  return chart(byId("pvalues"), traces, { ...axes, bargap: 0, showlegend: true, legend: key });
}
