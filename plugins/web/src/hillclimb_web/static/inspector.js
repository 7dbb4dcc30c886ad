// One candidate: why it was made, what came of it, and its diff, code and prompt.

const KIN = 30; // children listed

function openCandidate() {
  const { byId, best, finished, all } = shownRun();
  return byId.get(chosen.id) ?? best ?? finished.at(-1) ?? all.at(-1);
}

async function inspect(id, { reveal = true } = {}) {
  if (!shownRun().byId.has(id)) return;
  chosen.id = id;
  history.replaceState(null, "", address(id));
  await keepingFocus(drawInspector);
  const aside = find("#inspector");
  aside.scrollTop = 0;
  if (reveal && getComputedStyle(aside).position === "static") aside.focus();
  document.querySelectorAll("#progress .plot, #tree .plot").forEach(point);
}

function openTyped(event) {
  event.preventDefault();
  const box = event.target.elements.id;
  const id = `c${box.value.trim().replace(/^c?0*/i, "").padStart(3, "0")}`;
  box.setCustomValidity(shownRun().byId.has(id) ? "" : "This run has no such candidate.");
  box.oninput = () => box.setCustomValidity("");
  if (box.reportValidity()) inspect(id);
}

// A live update redraws the inspector only if this has changed, since someone may be reading.
let inspected;
function inspectorState() {
  const candidate = openCandidate();
  const children = candidate?.children.map(outcome);
  return [chosen.run, candidate?.facts, children, candidate === shownRun().best].join();
}

let inspections = 0;
async function drawInspector() {
  const turn = ++inspections;
  inspected = inspectorState();
  const candidate = openCandidate();
  const facts = candidate && (await text(candidate.facts));
  const body = candidate
    ? [factList(candidate, facts), facts ? await texts(candidate, facts) : missing(candidate)]
    : [];
  if (turn !== inspections) return; // another was opened meanwhile
  const title = candidate
    ? `${candidate.id} · ${candidate.operator}${candidate === shownRun().best ? " · the best" : ""}`
    : "No candidate yet";
  fill(find("#inspector h2"), title);
  fill(find("#inspector .body"), body);
}

function factList(candidate, facts) {
  const kin = (list) =>
    [
      list
        .slice(0, KIN)
        .map((c) =>
          el(
            "span",
            { class: "pair" },
            link(c.id),
            " ",
            el("span", { class: "muted" }, outcome(c)),
          ),
        ),
      list.length > KIN && `and ${count(list.length - KIN)} more`,
    ]
      .flat()
      .filter(Boolean);
  const { parent, score, price } = candidate;
  const tokens =
    facts &&
    sum(facts.tokens) > 0 &&
    `${count(facts.tokens[0])} tokens in, ${count(facts.tokens[1])} out`;
  const rows = {
    [score === null ? "Status" : "Score"]: [
      el("strong", {}, outcome(candidate)),
      score !== null &&
        parent &&
        isScored(parent) &&
        ` (${signed(score - parent.score)} against its parent)`,
      new Set(facts?.measurements).size > 1 &&
        `, the mean of ${facts.measurements.length} measurements`,
    ],
    Why: facts?.reason,
    Note: pairs(facts?.note ?? {}, (value) =>
      typeof value === "string"
        ? value
        : typeof value === "number" && !Number.isInteger(value)
          ? number(value)
          : JSON.stringify(value),
    ),
    Parent: kin(parent ? [parent] : []),
    [candidate.operator === "ensemble" ? "Combined with" : "Inspirations"]: kin(
      candidate.inspirations.map((id) => shownRun().byId.get(id)),
    ),
    Children: kin(candidate.children.toSorted((a, b) => !!b.isWinner - !!a.isWinner)),
    Metrics: pairs(facts?.metrics ?? {}, number),
    Instances: pairs(facts?.instances ?? {}, number),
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

async function texts(candidate, facts) {
  const verbatim = async (key) => {
    const content = await text(key);
    return content === null ? missing(candidate) : el("pre", {}, content);
  };
  const tabs = {};
  if (facts.files.length && candidate.parent) {
    tabs.Diff = async () => {
      const files = await changes(candidate.parent, candidate);
      if (!files) return missing(candidate);
      return files.length
        ? files.map(({ path, lines }) => [el("h3", {}, path), diffView(lines)])
        : el("p", {}, "The same as its parent.");
    };
  }
  if (facts.files.length)
    tabs.Code = () =>
      Promise.all(
        facts.files.map(async ([path, key]) => [el("h3", {}, path), await verbatim(key)]),
      );
  if (facts.prompt !== null) tabs.Prompt = () => verbatim(facts.prompt);
  const names = Object.keys(tabs);
  return [
    facts.error && [el("h3", {}, "Error"), el("pre", { class: "error" }, facts.error)],
    facts.feedback && [el("h3", {}, "The verifier's feedback"), el("pre", {}, facts.feedback)],
    choice("Text", names, drawInspector),
    names.length > 0 && (await tabs[current("Text", names)]()),
  ].map((part) => part || null);
}

const missing = (candidate) =>
  el(
    "p",
    { class: "muted" },
    isLive ? "The server did not answer. See: " : "Left out to keep this file small. See: ",
    el("code", {}, `hillclimb show ${shownRun().name} ${candidate.id}`),
  );
