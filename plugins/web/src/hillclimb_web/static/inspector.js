// One candidate: why it was made, what came of it, and its diff, code and prompt.

const MOST_RELATIVES = 30; // listed of each kind

// Nothing, if the address names a run or an id that is not there.
function openCandidate() {
  const { name, byId, best, finished, all } = shownRun();
  if (chosen.id === null) return best ?? finished.at(-1) ?? all.at(-1);
  return (chosen.run ?? name) === name ? byId.get(chosen.id) : undefined;
}

function openTyped(event) {
  event.preventDefault();
  const box = event.target.elements.id;
  const id = fullId(box.value);
  box.setCustomValidity(shownRun().byId.has(id) ? "" : "This run has no such candidate.");
  box.oninput = () => box.setCustomValidity("");
  if (box.reportValidity()) go(address(id));
}

// A live update redraws the inspector only if this has changed, since someone may be reading.
let inspected;
function inspectorState() {
  const run = shownRun();
  const candidate = openCandidate();
  if (!candidate) return [run.name, chosen.id, run.all.length].join();
  const { facts, children, price } = candidate;
  const standing = [
    tagsOf(candidate),
    finalScore(candidate),
    cellsOf(candidate),
    candidate.pruned && whyPruned(candidate),
  ];
  return [page.texts, facts, price, children.map(outcome), standing].join();
}

let inspections = 0;
async function drawInspector() {
  const turn = ++inspections;
  inspected = inspectorState();
  const candidate = openCandidate();
  const [title, ...body] = candidate ? await inspection(candidate) : noCandidate();
  if (turn !== inspections) return; // another was opened meanwhile
  fill(find("#inspector h2"), title);
  fill(find("#inspector .body"), body);
}

function noCandidate() {
  const { all, best, name } = shownRun();
  if (chosen.id === null) return ["No candidate yet"];
  const ids = all.length ? `has ${all[0].id} to ${all.at(-1).id}` : "has none yet";
  const advice = [`The run ${name} ${ids}.`, best && [" Its best is ", link(best.id), "."]];
  return [`No candidate ${chosen.id}`, el("p", {}, advice)];
}

async function inspection(candidate) {
  const facts = await text(candidate.facts);
  const title = [candidate.id, candidate.operator, ...tagsOf(candidate)].join(" · ");
  if (!facts) return [title, factList(candidate), await missing(candidate)];
  const views = textViews(candidate, facts);
  const names = Object.keys(views);
  return [
    title,
    factList(candidate, facts),
    facts.error && [el("h3", {}, "Error"), el("pre", { class: "error" }, facts.error)],
    facts.feedback
      ? [el("h3", {}, "The verifier's feedback"), el("pre", { class: "feedback" }, facts.feedback)]
      : null,
    choice("Text", names, drawInspector),
    names.length > 0 && (await views[current("Text", names)]()),
  ];
}

function tagsOf(candidate) {
  const { best, summary } = shownRun();
  const all = [
    candidate === best && "the best",
    candidate.pruned && "pruned",
    summary.worth_a_look.includes(candidate.id) && "worth a look",
  ];
  return all.filter(Boolean);
}

// The figure that the summary reports for it, if that is from new measurements.
function finalScore(candidate) {
  const { best, baseline, summary } = shownRun();
  const role = candidate === best ? "best" : candidate === baseline ? "baseline" : null;
  const figure = summary[`${role}_score`] ?? null;
  return isRemeasured(candidate, figure) ? scoreText(figure) : null;
}

// A candidate is pruned by name, or with its parent or a part of its combination.
function whyPruned(candidate) {
  const { byId, summary } = shownRun();
  let cause = candidate;
  while (!(cause.id in summary.pruned))
    cause = [cause.parent, ...cause.inspirations.map((id) => byId.get(id))].find((c) => c?.pruned);
  const reason = summary.pruned[cause.id] || "No reason was given.";
  return cause === candidate ? reason : `With ${cause.id}: ${reason}`;
}

function factList(candidate, facts) {
  const run = shownRun();
  const relatives = (list) =>
    list.length > 0 && [
      list
        .slice(0, MOST_RELATIVES)
        .map((c) => el("span", { class: "pair" }, link(c.id), " ", muted(outcome(c)))),
      list.length > MOST_RELATIVES && `and ${count(list.length - MOST_RELATIVES)} more`,
    ];
  const { parent, score, price } = candidate;
  const tokens =
    facts &&
    sum(facts.tokens) > 0 &&
    `${count(facts.tokens[0])} tokens in, ${count(facts.tokens[1])} out`;
  const final = finalScore(candidate);
  const rows = {
    Pruned: candidate.pruned && whyPruned(candidate),
    Idea: facts?.summary,
    [score === null ? "Status" : final ? "Score in the search" : "Score"]: [
      el("strong", {}, outcome(candidate)),
      score !== null &&
        parent &&
        isScored(parent) &&
        ` (${signed(score - parent.score)} against its parent)`,
      new Set(facts?.measurements).size > 1 &&
        `, the mean of ${facts.measurements.length} measurements`,
    ],
    "Measured again": final && [el("strong", {}, final), ", the figure to report"],
    "Its cell": cellsOf(candidate).map((cell) => el("div", {}, cell)),
    Parent: relatives(parent ? [parent] : []),
    Why: facts?.reason,
    "Selector's note": noteOf(facts?.note ?? {}),
    [candidate.operator === "ensemble" ? "Combined with" : "Inspirations"]: relatives(
      candidate.inspirations.map((id) => run.byId.get(id)),
    ),
    Children: relatives(candidate.children.toSorted((a, b) => !!b.isWinner - !!a.isWinner)),
    Metrics: pairs(facts?.metrics ?? {}, number),
    Instances: pairs(facts?.instances ?? {}, number),
    Agent: facts?.agent,
    Cost: [price !== null && dollars(price), tokens].filter(Boolean).join(", "),
  };
  return el(
    "dl",
    {},
    Object.entries(rows).map(
      ([name, value]) => value?.length > 0 && [el("dt", {}, name), el("dd", {}, value)],
    ),
  );
}

// The note is made when the parent is chosen, before the candidate has a cell of its own.
function noteOf({ cell, ...note }) {
  const isFraction = (value) => typeof value === "number" && !Number.isInteger(value);
  return pairs(cell ? { ...note, "parent's cell": cell } : note, (value) =>
    typeof value === "string" ? value : isFraction(value) ? number(value) : JSON.stringify(value),
  );
}
