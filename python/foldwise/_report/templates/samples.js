// Figures of the samples, by the kinds that Chart names in Python.
const MAX_LABELLED_SAMPLES = 12;

function sampleText({ samples, flags }, columns, sample, ...more) {
  const values = columns.filter(({ title }) => title).map((one) => `${one.title}: ${one.names[one.codes[sample]]}`);
  return lines(samples[sample], ...new Set(values), ...more, flags[sample]);
}

function depths(element, _, data) {
  const [column] = data.columns;
  const groups = groupsOf(column.measurement ? [] : [column], range(data.samples.length));
  const order = groups.flatMap(({ members }) => members);
  let start = 0;
  const traces = groups.map(({ name, members }, number) => ({
    type: "bar",
    name: plain(name, 24),
    x: members.map(() => start++),
    y: pick(data.reads, members),
    hovertext: members.map((one) => sampleText(data, [column], one, `${formatted(data.reads[one])} reads`)),
    marker: { color: colourOf(number, groups.length) },
  }));
  const title = order.length > MAX_NAMED ? `${formatted(order.length)} samples` : "";
  return chart(element, traces, {
    xaxis: axis(title, namedTicks(range(order.length), pick(data.samples, order))),
    yaxis: axis("Reads in genes"),
    barmode: "overlay",
    bargap: order.length > 100 ? 0 : 0.2,
    shapes: [level(median(data.reads))],
    ...legend(groups.length, column.title),
  });
}

function components(element, controls, data) {
  const state = { x: 0, y: 1, colour: 0, shape: data.shape ?? -1 };
  const columns = data.columns.map(({ title }, place) => [place, title]);
  const few = columns.filter(([place]) => data.columns[place].names.length <= SYMBOLS.length);
  const numbered = data.shares.map((_, place) => [place, `PC${place + 1}`]);
  const draw = () => drawComponents(element, data, state);
  menu(controls, "Colour", columns, state, "colour", draw);
  if (columns.length > 1) menu(controls, "Shape", [[-1, "none"], ...few], state, "shape", draw);
  menu(controls, "Across", numbered, state, "x", draw);
  menu(controls, "Up", numbered, state, "y", draw);
  return draw();
}

function drawComponents(element, data, state) {
  const [colour, shape] = [data.columns[state.colour], data.columns[state.shape]];
  const [x, y, all] = [data.scores[state.x], data.scores[state.y], range(data.samples.length)];
  const groups = groupsOf(colour.measurement ? [] : [colour], all);
  const heading = (column) => ({ legendgroup: column.title, legendgrouptitle: { text: plain(column.title, 24) } });
  const traces = groups.map(({ name, members }, number) => {
    const symbol = shape ? members.map((one) => SYMBOLS[shape.codes[one]]) : SYMBOLS[number % SYMBOLS.length];
    const marker = { symbol, size: all.length > 100 ? 7 : 10, opacity: 0.85, color: colourOf(number, groups.length) };
    if (colour.measurement) {
      const colorbar = { title: { text: plain(colour.title, 16) }, thickness: 12, len: 0.5, y: 0, yanchor: "bottom" };
      Object.assign(marker, { color: pick(colour.places, pick(colour.codes, members)), colorscale: "Viridis", colorbar });
    }
    const hovertext = members.map((one) => sampleText(data, shape ? [colour, shape] : [colour], one));
    return { name: plain(name, 24), x: pick(x, members), y: pick(y, members), hovertext, marker, showlegend: !shape };
  });
  // With two columns, the key needs entries that show only the colour or only the shape.
  const entry = (column, name, marker) => ({ name: plain(name, 24), x: [null], y: [null], marker, ...heading(column) });
  const key = !shape ? [] : shape.names.map((name, code) => entry(shape, name, { color: LOOK.ink, symbol: SYMBOLS[code] }));
  if (shape && !colour.measurement) {
    key.unshift(...groups.map(({ name }, number) => entry(colour, name, { color: colourOf(number, groups.length) })));
  }
  const layout = shape ? legend(Infinity) : legend(groups.length, colour.title);
  if (shape) Object.assign(layout.legend, { itemclick: false, itemdoubleclick: false });
  const title = (place) => `PC${place + 1} (${Math.round(100 * data.shares[place])}%)`;
  const named = all.filter((one) => data.flags[one] || all.length <= MAX_LABELLED_SAMPLES).slice(0, MAX_LABELLED_SAMPLES);
  const [across, up] = [x, y].map((values) => padded(extent(values), 0.1));
  return chart(element, [...traces, ...key], {
    xaxis: axis(title(state.x), { range: across }),
    yaxis: axis(title(state.y), { range: up }),
    annotations: labels(element, named.map((one) => [x[one], y[one], data.samples[one]]), across, up),
    ...layout,
  });
}

const SAMPLE_CHARTS = { depths, components };
