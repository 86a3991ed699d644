// Switches the page between its contrasts. The body is marked busy while it does.
const listing = new Listing();
const overview = [...document.querySelectorAll("#overview tbody tr")];
let chosenGene = null;
let turn = loadPlotly();

async function openView(number) {
  for (const part of document.querySelectorAll("[data-views]")) {
    part.hidden = !part.dataset.views.split(" ").includes(String(number));
  }
  overview.forEach((row, place) => (row.ariaCurrent = place === number));
  const view = { ...DATA.views[number], table: await unpackTable(DATA.views[number].table), marks: [] };
  listing.open(view);
  if (view.explorer) await explore(view);
  for (const figure of document.querySelectorAll("[data-views]:not([hidden]) [data-kind]")) {
    const [data, element, controls] = figure.children;
    if (element.hasChildNodes()) Plotly.Plots.resize(element);
    else await SAMPLE_CHARTS[figure.dataset.kind](element, controls, JSON.parse(data.textContent));
  }
}

async function explore(view) {
  view.counts = await unpackCounts(DATA.counts[view.explorer.fit]);
  view.marks.push(genePanel(view), () => listing.mark());
  const show = (row) => {
    view.chosen = row;
    return Promise.all(view.marks.map((mark) => mark(row)));
  };
  view.choose = (row) => {
    chosenGene = view.table.ids[row];
    byId("gene").scrollIntoView({ block: "nearest" });
    return show(row);
  };
  await Promise.all([...drawClouds(view), drawPvalues(view), drawTopGenes(view)]);
  // A gene that the reader chose stays chosen in the next contrast.
  const row = view.table.ids.indexOf(chosenGene);
  await show(row < 0 ? view.table.best[0] : row);
}

// One after another, so that a quick second choice is not overtaken by the first.
function switchTo(number) {
  byId("view").selectedIndex = number;
  document.body.ariaBusy = true;
  const own = (turn = turn.then(() => openView(number)).catch(reportError));
  own.then(() => (document.body.ariaBusy = own !== turn));
}

byId("view").addEventListener("change", ({ target }) => switchTo(target.selectedIndex));
overview.forEach((row, number) => onChoice(row, () => switchTo(number)));
byId("preview").remove();
document.body.classList.add("running");
switchTo(0);
