// What all of the browser's figures share.
const LOOK = DATA.look;
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star"];
const GUIDE = { color: LOOK.ink, width: 1, dash: "dash" };
const LABEL = { font: { size: 10 }, arrowwidth: 0.5, arrowhead: 0, borderpad: 0, bgcolor: "rgba(255,255,255,0.7)" };
const MAX_NAMED = 40;

function formatted(value) {
  if (typeof value !== "number") return shortened(value, 80);
  if (Number.isNaN(value)) return "";
  const size = Math.abs(value);
  if (size >= 100) return Math.round(value).toLocaleString("en");
  return size > 0 && size < 0.001 ? value.toExponential(2) : String(Number(value.toPrecision(3)));
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// Plotly reads tags and entities in every label, so all of the user's text goes through here.
const plain = (text, most = 80) =>
  shortened(text, most).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const lines = (...texts) => texts.filter(Boolean).map((text) => plain(text)).join("<br>");
const colourOf = (number, count) => (count <= LOOK.few.length ? LOOK.few[number] : LOOK.many[number % LOOK.many.length]);
const pick = (values, places) => places.map((place) => values[place]);

function median(values) {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

// The samples of each combination of these columns that occurs, in the order of their levels.
function groupsOf(columns, samples) {
  const compare = (a, b) => columns.reduce((order, { codes }) => order || codes[a] - codes[b], 0);
  const groups = [];
  for (const sample of [...samples].sort(compare)) {
    if (!groups.length || compare(groups.at(-1).members[0], sample)) {
      groups.push({ name: columns.map(({ names, codes }) => names[codes[sample]]).join(", "), members: [] });
    }
    groups.at(-1).members.push(sample);
  }
  return groups;
}

const axis = (title, more = {}) => ({
  title: { text: title, font: { size: 12 }, standoff: 8 },
  automargin: true,
  showgrid: false,
  zeroline: false,
  showline: true,
  linecolor: LOOK.ink,
  ticks: "outside",
  ...more,
});

function namedTicks(places, names) {
  if (names.length > MAX_NAMED) return { tickvals: [] };
  const size = names.length > 20 ? 9 : 11;
  const slant = { autotickangles: [0, -45, -90], ticklabeloverflow: "allow" };
  return { tickvals: places, ticktext: names.map((name) => plain(name, 20)), tickfont: { size }, ...slant };
}

// Above the figure if it is short, or else beside it, where it scrolls.
function legend(entries, title = "") {
  const above = { orientation: "h", x: 0, y: 1, yanchor: "bottom" };
  const look = { title: { text: plain(title, 24) }, itemsizing: "constant", font: { size: 11 }, tracegroupgap: 6 };
  return { showlegend: entries > 1, legend: { ...look, ...(entries > 4 ? {} : above) } };
}

const level = (y) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: GUIDE });

function chart(element, traces, layout) {
  const shared = {
    font: { family: "system-ui, sans-serif", size: 11, color: LOOK.ink },
    margin: { l: 50, r: 10, t: 52, b: 40 },
    hovermode: "closest",
    hoverlabel: { align: "left" },
    showlegend: false,
  };
  const config = {
    responsive: true,
    displaylogo: false,
    showTips: false,
    doubleClick: "reset",
    modeBarButtons: [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    toImageButtonOptions: { format: "svg", filename: element.id || "samples" },
  };
  const labelled = traces.map((trace) => ({ type: "scatter", mode: "markers", hoverinfo: "text", ...trace }));
  return Plotly.newPlot(element, labelled, { ...shared, ...layout }, config);
}

// Adds a menu of [value, name] pairs that sets one key of `state`, and then calls `changed`.
function menu(controls, title, options, state, key, changed) {
  if (options.length < 2) return;
  const select = document.createElement("select");
  select.name = key;
  select.append(...options.map(([value, name]) => new Option(name, value, false, value === state[key])));
  select.addEventListener("change", () => {
    state[key] = Number(select.value);
    changed();
  });
  const label = document.createElement("label");
  label.append(`${title} `, select);
  controls.append(label);
}

function padded([low, high], share) {
  const room = share * (high - low) || 1;
  return [low - room, high + room];
}

// Names for points, each [x, y, name], that cover neither each other nor those points. The first have priority.
function labels(element, points, across, up) {
  const [width, height] = [element.clientWidth - 130, element.clientHeight - 110];
  const share = (value, [low, high]) => (value - low) / (high - low);
  const pixels = points.map(([x, y]) => [width * share(x, across), height * (1 - share(y, up))]);
  const taken = pixels.map(([x, y]) => [x, y, 4, 4]);
  const steps = [8, 20, 34].flatMap((gap) => [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]].map((way) => [gap, ...way]));
  return points.flatMap(([x, y, name], place) => {
    const [[left, top], wide, high] = [pixels[place], 3.3 * Math.min(name.length, 20), 6];
    for (const [gap, right, down] of steps) {
      const [ax, ay] = [right * (gap + wide), down * (gap + high)];
      const inside = Math.abs(left + ax - width / 2) + wide < width / 2 && Math.abs(top + ay - height / 2) + high < height / 2;
      if (inside && !taken.some(([a, b, w, h]) => Math.abs(left + ax - a) < wide + w && Math.abs(top + ay - b) < high + h)) {
        taken.push([left + ax, top + ay, wide, high]);
        return [{ x, y, ax, ay, text: plain(name, 20), ...LABEL }];
      }
    }
    return [];
  });
}
