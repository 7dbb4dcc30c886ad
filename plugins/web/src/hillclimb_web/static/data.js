// Where data comes from: blocks in this file or, on a live page, the server.

const PATIENCE = 5000; // milliseconds, after which the server counts as not answering

const isLive = !document.getElementById("data");
const connection = { outage: null, heard: null, missedText: false };
let page; // what page_data() gave, with each run's candidates linked up
const shownRun = () => page.byName.get(chosen.run) ?? page.runs[0];

function unpacked(name) {
  const packed = atob(document.getElementById(name).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const blocks = new Map();
function block(name) {
  if (!blocks.has(name)) blocks.set(name, unpacked(name).json());
  return blocks.get(name);
}

async function served(path, options) {
  const value = await (await fetch(path, options)).json();
  if (value?.fault) throw new Error(value.fault);
  return value;
}

// A text by its number, or null if it was left out of the file or the server does not answer.
async function text(key) {
  if (isLive) return servedText(`text/${page.texts}/${key}`);
  const pack = (await block("index")).packs[key];
  return pack === null ? null : (await block(`pack-${pack}`))[key];
}

const servedTexts = new Map();
async function servedText(path) {
  if (!servedTexts.has(path) && !connection.outage) {
    const answer = served(path, { signal: AbortSignal.timeout(2 * PATIENCE) });
    await answer.then(
      (value) => servedTexts.set(path, value),
      () => {},
    );
  }
  connection.missedText ||= !servedTexts.has(path);
  return servedTexts.get(path) ?? null;
}

function adopt(data) {
  page = data;
  page.received = Date.now();
  page.sign = page.higher_is_better ? 1 : -1;
  page.byName = new Map(page.runs.map((run) => [run.name, run]));
  page.runs.forEach(linkUp);
  const ofRun = ({ candidates, summary }) => [
    candidates.score,
    [summary.best_score, summary.best_holdout_score, summary.best_interval],
    [summary.baseline_score, summary.baseline_holdout_score, summary.baseline_interval],
  ];
  const ofGroup = ({ searched, final }) => [searched, final].map(Object.values);
  const scores = [page.runs.map(ofRun), page.groups.map(ofGroup)].flat(Infinity);
  page.scores = Float64Array.from(scores.filter((score) => score !== null)).sort();
}

function linkUp(run) {
  const columns = Object.entries(run.candidates);
  run.byId = new Map();
  run.all = run.candidates.id.map((id, position) => {
    const candidate = { position, children: [] };
    for (const [name, values] of columns) candidate[name] = values[position];
    const parent = (candidate.parent = run.byId.get(candidate.parent));
    parent?.children.push(candidate);
    candidate.generation = parent ? parent.generation + 1 : 0;
    // The score to beat: a repair is measured against what came before the failure.
    candidate.before = parent?.score ?? parent?.before ?? null;
    run.byId.set(id, candidate);
    return candidate;
  });
  run.finished = run.finished.map((position) => run.all[position]);
  run.finished.forEach((candidate, order) => (candidate.order = order));
  run.records = run.records.map((position) => run.all[position]);
  run.baseline = run.all.find((candidate) => candidate.operator === "baseline");
  run.best = run.records.at(-1);
  run.lineage = [];
  for (let member = run.best; member; member = member.parent) {
    member.isWinner = true;
    run.lineage.push(member);
  }
  run.lineage.reverse();
}

const isScored = (candidate) => candidate.score !== null;
const isBetter = (score, than) => page.sign * score > page.sign * than;
const outcome = (c) => (isScored(c) ? scoreText(c.score) : c.status);
// With a noisy score, the figure that is reported is not the one that the search went by.
const isRemeasured = (candidate, figure) =>
  !!candidate && figure !== null && figure !== candidate.score;
