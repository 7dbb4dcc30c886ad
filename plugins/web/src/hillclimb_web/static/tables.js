// How the best came about, what each operator and agent yielded, and the lists of candidates.

function ranked(run) {
  const order = (a, b) => (b === run.best) - (a === run.best) || page.sign * (b.score - a.score);
  return (run.ranked ??= run.all.filter((c) => isScored(c) && !c.pruned).sort(order));
}

const STORY_ROWS = 20;

// The steps on the winner's lineage: every one, or those that beat all before them on it.
function drawStory() {
  const run = shownRun();
  const every = run.lineage.map((candidate) => ({
    candidate,
    from: candidate.parent,
    gain: isScored(candidate) && candidate.before !== null && candidate.score - candidate.before,
  }));
  const gains = [];
  for (const candidate of run.lineage.filter(isScored)) {
    const from = gains.at(-1)?.candidate;
    if (!from || candidate === run.best || isBetter(candidate.score, from.score))
      gains.push({ candidate, from, gain: !!from && candidate.score - from.score });
  }
  const options = gains.length < every.length ? ["Every step", "Gains"] : ["Gains"];
  if (every.length > STORY_ROWS) options.reverse();
  const steps = current("Steps", options) === "Gains" ? gains : every;
  const largest = most(steps.map((step) => Math.abs(step.gain)));
  const detour = ({ candidate, from }) => {
    const skipped = from ? candidate.generation - from.generation - 1 : 0;
    return skipped > 0 && muted(`in ${skipped + 1} steps: `);
  };
  const change = ({ candidate, from }) => [
    tagsOf(candidate).includes("worth a look") &&
      el("div", { class: "caution" }, "A jump worth a look: read its code."),
    el(
      "div",
      {},
      text(candidate.facts).then((facts) => facts?.summary),
    ),
    el(
      "div",
      { class: "one-line" },
      from ? [detour({ candidate, from }), gist(from, candidate)] : muted("the start"),
    ),
  ];
  const columns = [
    ["Candidate", (step) => link(step.candidate.id)],
    ["Attempt", (step) => count(step.candidate.attempts), "number"],
    ["Operator", (step) => step.candidate.operator],
    ["Score", (step) => outcome(step.candidate), "number"],
    ["By", (step) => step.gain !== false && signed(step.gain), "number"],
    [
      "",
      (step) => el("div", { style: "width: 70px" }, bar(Math.abs(step.gain) / largest)),
      "optional",
    ],
    ["What changed", change, "wide"],
  ];
  fill(find("#story .controls"), choice("Steps", options, drawStory));
  fill(
    find("#story .table"),
    steps.length
      ? table("story", columns, steps, STORY_ROWS)
      : el("p", { class: "muted" }, "No candidate has a score yet."),
  );
}

function drawOperators() {
  const run = shownRun();
  const gains = new Map(
    run.records.map((c, i) => [
      c,
      i && Math.max(0, page.sign * (c.score - run.records[i - 1].score)),
    ]),
  );
  const total = sum([...gains.values()]);
  const groups = ["draft", "debug", "improve", "ensemble"]
    .map((operator) => run.finished.filter((c) => c.operator === operator))
    .filter((group) => group.length);
  const share = (test) => (group) => {
    const part = group.filter(test).length;
    return [count(part), muted(` (${percent(part, group.length)})`)];
  };
  const gain = (group) => sum(group.map((c) => gains.get(c) ?? 0));
  const columns = [
    ["Operator", ([first]) => first.operator],
    ["Attempts", (group) => count(group.length), "number"],
    ["Passing", share(isScored), "number"],
    [
      "Beat their start",
      (group) =>
        group.some((c) => c.before !== null)
          ? share(
              (c) => isScored(c) && !c.pruned && c.before !== null && isBetter(c.score, c.before),
            )(group)
          : "–",
      "number",
    ],
    ["Records", (group) => count(group.filter((c) => gains.has(c)).length), "number"],
    run.summary.cost_usd > 0 && [
      "Cost",
      (group) => dollars(sum(group.map((c) => c.price ?? 0))),
      "number",
    ],
    ["Share of the gain", (group) => bar(gain(group) / total, percent(gain(group), total)), "wide"],
  ];
  fill(
    find("#operators .table"),
    groups.length
      ? table("operators", columns, groups)
      : el("p", { class: "muted" }, "No attempt has finished yet."),
  );
}

function drawAgents() {
  const agents = Object.entries(shownRun().summary.agents).map(([name, own]) => ({ name, ...own }));
  const total = sum(agents.map(({ gain }) => gain));
  const columns = [
    ["Agent", ({ name }) => name],
    ["Attempts", ({ attempts }) => count(attempts), "number"],
    ["Records", ({ gains }) => count(gains), "number"],
    ["Gain", ({ gain }) => number(gain, 3), "number"],
    ["Cost", ({ cost_usd: cost }) => (cost ? dollars(cost) : "–"), "number"],
    ["Share of the gain", ({ gain }) => bar(gain / total, percent(gain, total)), "wide"],
  ];
  find("#agents").hidden = agents.length < 2;
  fill(find("#agents .table"), table("agents", columns, agents));
}

function drawCandidates() {
  const run = shownRun();
  const fact = (read) => (c) => text(c.facts).then((facts) => facts && read(facts));
  const idea = [
    "Its idea, or why it was made",
    fact((facts) => facts.summary || facts.reason),
    "wide",
  ];
  const lists = {
    Best: [ranked(run), idea],
    Failed: [
      run.finished.filter((c) => !isScored(c)).reverse(),
      ["Repair", repairOf],
      ["Cause", fact(causeOf), "wide"],
    ],
    Pruned: [run.all.filter((c) => c.pruned), ["Reason", whyPruned, "wide"]],
    Newest: [run.all.toReversed(), idea],
  };
  const options = Object.keys(lists).filter((name) => lists[name][0].length);
  const name = current("List", options);
  const [rows, ...details] = lists[name] ?? [];
  const columns = [
    ["Candidate", (c) => link(c.id)],
    ["Operator", (c) => [c.operator, c.pruned && muted(" (pruned)")]],
    ["Parent", (c) => c.parent && link(c.parent.id)],
    ["Score", outcome, "number"],
    ...details,
  ];
  fill(find("#candidates .controls"), choice("List", options, drawCandidates));
  fill(
    find("#candidates .table"),
    rows ? table(name, columns, rows) : el("p", { class: "muted" }, "None yet."),
  );
}

// An error's first line says what failed, and the last line of a traceback says why.
function causeOf({ error }) {
  const lines = (error ?? "").trim().split("\n");
  const ends = new Set([lines[0], lines.at(-1)]);
  ends.delete("Traceback (most recent call last):");
  return [...ends].map((line) => shortened(line.trim(), 400)).join(" … ");
}

function repairOf(failure) {
  const repairsOf = (c) => c.children.filter((child) => child.operator === "debug");
  const repairs = repairsOf(failure);
  for (const repair of repairs) repairs.push(...repairsOf(repair)); // grows while it is walked
  const fix = repairs.find(isScored);
  if (fix) return ["fixed by ", link(fix.id)];
  if (repairs.some((c) => c.status === "pending")) return "under way";
  return repairs.length ? `not fixed by ${counted(repairs.length, "repair")}` : "not tried";
}
