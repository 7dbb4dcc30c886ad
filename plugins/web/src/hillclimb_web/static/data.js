// Where data comes from: blocks in this file or, on a live page, the server.

const isLive = !document.getElementById("data");
let page; // what Runs.data() gave, with each run's candidates linked up
const shownRun = () => page.runs[chosen.run];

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

async function served(path) {
  const value = await (await fetch(path)).json();
  if (value?.fault) throw new Error(value.fault);
  return value;
}

// A text by its number, or null if it was left out of the file or the server has gone.
async function text(key) {
  if (isLive) return served(`text/${key}`).catch(() => null);
  const pack = (await block("where"))[key];
  return pack === null ? null : (await block(`pack-${pack}`))[key];
}

function adopt(data) {
  page = data;
  page.sign = page.higher_is_better ? 1 : -1;
  page.runs.forEach(linkUp);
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
  run.records = run.finished.filter((candidate) => candidate.promoted);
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
const outcome = (candidate) => (isScored(candidate) ? number(candidate.score) : candidate.status);
