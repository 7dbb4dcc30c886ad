// Starts the page and, if it is live, keeps it up to date.

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function drawHeader() {
  const run = shownRun();
  document.title = `${visible(page.title)} · hillclimb`;
  fill(find("#title"), page.title);
  const setup = { run: run.name, selector: run.selector, agent: run.agent, seed: run.seed };
  const known = Object.entries(setup).filter(([, value]) => value !== null);
  fill(find("#setup"), known.map((pair) => pair.join(" ")).join(" · "));
  find("#run-choice").hidden = page.runs.length < 2;
  const options = page.runs.map(({ name }) => el("option", {}, name));
  if (find("#run").length !== options.length) fill(find("#run"), options);
  find("#run").selectedIndex = chosen.run;
}

async function drawParts() {
  for (const part of [drawHeader, drawSummary, drawStory, drawOperators, drawCandidates]) part();
  if (inspectorState() !== inspected) await drawInspector();
  find("main").ariaBusy = false;
  await plotlyLoaded;
  for (const chart of [drawOverlay, drawProgress, drawTree, drawPanels]) {
    await chart();
    await pause(0); // lets the browser paint, and take clicks
  }
  document.body.dataset.drawn = true;
}

let drawing = Promise.resolve();
const drawAll = () => (drawing = drawing.then(drawParts, drawParts)); // one at a time

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  fill(find("#theme"), dark ? "Light" : "Dark");
  find("#theme").onclick = () => setTheme(!dark);
  if (page) drawAll();
}

// An address may end in #c007 or, with several runs, #2/c007.
function followAddress() {
  const [, run = 1, id = null] = location.hash.match(/^#(?:(\d+)\/)?(c\d+)$/) ?? [];
  Object.assign(chosen, { run: page.runs[run - 1] ? run - 1 : 0, id });
}

async function show(data) {
  const isFirst = !page;
  adopt(data);
  if (isFirst) followAddress();
  await keepingFocus(drawAll);
}

async function follow() {
  for (;;) {
    const began = performance.now();
    let status = "● live";
    try {
      const data = await served(`data?${page?.version ?? ""}`);
      if (data) await show(data);
    } catch (error) {
      status =
        error instanceof TypeError ? "Not live: hillclimb watch has stopped." : error.message;
      find("main").ariaBusy = false;
    }
    if (find("#live").textContent !== status) fill(find("#live"), status);
    // Rests far longer than it works, so that a large run's page takes little from the search.
    await pause(1000 + Math.min(30000, 4 * (performance.now() - began)));
    while (document.hidden) await pause(500);
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
find("#inspector form").onsubmit = openTyped;
find("#run").onchange = (event) => {
  Object.assign(chosen, { run: event.target.selectedIndex, id: null });
  drawAll();
};
window.onhashchange = () => (followAddress(), drawAll());
const plotlyLoaded = loadPlotly();
if (isLive) follow();
else await show(await block("data"));
