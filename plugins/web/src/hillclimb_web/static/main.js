// Starts the page and, if it is live, keeps it up to date.

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function drawHeader() {
  const run = shownRun();
  document.title = `${visible(page.title)} · hillclimb`;
  fill(find("#title"), page.title);
  const setup = { run: run.name, selector: run.selector, agent: run.agent, seed: run.seed };
  const known = Object.entries(setup).filter(([, value]) => value !== null);
  fill(find("#setup"), known.map((pair) => pair.join(" ")).join(" · "));
  const isUnknown = chosen.run !== null && chosen.run !== run.name;
  fill(find("#no-run"), isUnknown && `This page has no run ${chosen.run}. It shows ${run.name}.`);
  find("#run-choice").hidden = page.runs.length < 2;
  const menu = el(
    "select",
    {},
    page.runs.map(({ name }) => el("option", { value: name }, name)),
  );
  refill(find("#run"), [...menu.options]);
  find("#run").value = run.name;
}

async function drawParts() {
  const parts = [drawHeader, drawStates, drawSummary, drawStory, drawCandidates];
  for (const part of [...parts, drawOperators, drawAgents]) part();
  if (inspectorState() !== inspected && !isHeld(find("#inspector"))) await drawInspector();
  find("main").ariaBusy = false;
  await plotlyLoaded;
  for (const chart of [drawOverlay, drawProgress, drawTree, drawPanels]) {
    await chart();
    await pause(0); // lets the browser paint, and take clicks
  }
}

let drawing = Promise.resolve();
const drawAll = () => (drawing = drawing.then(drawParts, drawParts)); // one at a time

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  fill(find("#theme"), dark ? "Light" : "Dark");
  find("#theme").onclick = () => setTheme(!dark);
  if (page) drawAll();
}

async function start(data) {
  adopt(data);
  readAddress();
  await drawAll();
  revealCandidate();
  window.onhashchange = () => followAddress();
  document.body.dataset.drawn = true;
}

async function update(data) {
  if (data) adopt(data);
  if (connection.missedText) inspected = null;
  connection.missedText = false;
  await keepingSelection(() => keepingFocus(drawAll));
}

function setOutage(cause) {
  connection.outage = cause;
  const status = cause ? "Not live" : selection.held ? "● live, except selected text" : "● live";
  refill(find("#live"), status);
  refill(find("#outage"), cause);
  if (page) drawStates();
  else if (cause) find("main").ariaBusy = false;
}

async function poll() {
  // A server that is only slow is still waited for.
  const timer = setTimeout(setOutage, PATIENCE, "hillclimb watch is not answering.");
  try {
    const data = await served(`data?${page?.version ?? ""}`);
    connection.heard = Date.now();
    setOutage(null);
    return data;
  } catch (error) {
    const hasStopped = error instanceof TypeError;
    setOutage(hasStopped ? "hillclimb watch has stopped. Start it again to go on." : error.message);
  } finally {
    clearTimeout(timer);
  }
}

async function follow() {
  setInterval(tick, 1000);
  for (;;) {
    const data = await poll();
    if (data && !page) {
      await start(data);
      continue;
    }
    const began = performance.now();
    const isBehind = connection.missedText || (selection.held && getSelection().isCollapsed);
    if (data || (isBehind && !connection.outage)) await update(data);
    // Rests far longer than it works, so that a large run's page takes little from the search.
    const work = (performance.now() - began) / 1000 + (data?.seconds_taken ?? 0);
    await pause(1000 * Math.min(15, 1 + 4 * work));
    while (document.hidden) await pause(500);
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
find("#inspector form").onsubmit = openTyped;
find("#run").onchange = (event) => go(address(null, event.target.value));
const plotlyLoaded = loadPlotly();
if (isLive) follow();
else await start(await block("data"));
