// The key figures, the winner's story, the operators' yield and the list of candidates.

function ranked(run) {
  const order = (a, b) => (b === run.best) - (a === run.best) || page.sign * (b.score - a.score);
  return (run.ranked ??= run.all.filter(isScored).sort(order));
}

function drawSummary() {
  const run = shownRun();
  const { summary } = run;
  const figure = (name, value, detail) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, value, detail && el("small", {}, detail)));
  const score = (name, value, detail) => value !== null && figure(name, number(value), detail);
  const interval = (ends) => ends && `95%: ${range(...ends)}`;
  const [seconds, unit] = timeUnit(summary.seconds);
  const tokens = summary.input_tokens + summary.output_tokens;
  const pending = run.all.length - run.finished.length;
  const since = run.best && summary.attempts - run.best.attempts;
  fill(
    find("#summary dl"),
    score(
      "Best",
      summary.best_score,
      interval(summary.best_interval) ?? (run.best && link(run.best.id)),
    ),
    score("Baseline", summary.baseline_score, interval(summary.baseline_interval)),
    score(
      "Best on holdout",
      summary.best_holdout_score,
      summary.baseline_holdout_score !== null &&
        `baseline ${number(summary.baseline_holdout_score)}`,
    ),
    figure("Attempts", count(summary.attempts), pending > 0 && `and ${count(pending)} unfinished`),
    run.best?.attempts > 0 &&
      figure(
        "Last gain",
        `attempt ${count(run.best.attempts)}`,
        since ? `${count(since)} without one since` : "the latest",
      ),
    figure("Time", `${number(summary.seconds / seconds, 3)} ${unit}`),
    (summary.cost_usd > 0 || tokens > 0) &&
      figure(
        "Cost",
        run.all.some((c) => c.price !== null) ? dollars(summary.cost_usd) : "unknown",
        tokens > 0 && counted(tokens, "token"),
      ),
  );
  const [effort, verdict, ...details] = run.description.split("\n");
  fill(
    find("#summary p"),
    `${verdict} ${effort}`,
    details
      .filter((detail) => /noisy|failed its final/.test(detail))
      .map((detail) => [el("br", {}), detail]),
  );
}

// The steps on the winner's lineage that beat everything before them on it.
function drawStory() {
  const run = shownRun();
  const steps = [];
  for (const candidate of run.lineage.filter(isScored)) {
    const from = steps.at(-1)?.candidate;
    if (!from || candidate === run.best || isBetter(candidate.score, from.score)) {
      steps.push({ candidate, from, gain: from ? candidate.score - from.score : 0 });
    }
  }
  const largest = most(steps.map((step) => Math.abs(step.gain)));
  const route = ({ candidate, from }) => {
    const detour = candidate.generation - (from ? from.generation + 1 : 0);
    return [
      candidate.operator,
      detour > 0 && el("span", { class: "muted" }, ` after ${counted(detour, "other step")}`),
    ];
  };
  const columns = [
    ["Candidate", (step) => link(step.candidate.id)],
    ["Attempt", (step) => count(step.candidate.attempts), "number"],
    ["Operator", route],
    ["Score", (step) => number(step.candidate.score), "number"],
    ["By", (step) => step.from && signed(step.gain), "number"],
    ["", (step) => el("div", { style: "width: 70px" }, bar(Math.abs(step.gain) / largest))],
    [
      "Change in the code",
      (step) =>
        step.from ? gist(step.from, step.candidate) : el("span", { class: "muted" }, "the start"),
      "wide",
    ],
  ];
  fill(
    find("#story .table"),
    steps.length
      ? table("story", columns, steps, 20)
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
    return [count(part), el("span", { class: "muted" }, ` (${percent(part, group.length)})`)];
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
          ? share((c) => isScored(c) && c.before !== null && isBetter(c.score, c.before))(group)
          : "–",
      "number",
    ],
    ["Records", (group) => count(group.filter((c) => c.promoted).length), "number"],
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
      ? table("operators", columns.filter(Boolean), groups)
      : el("p", { class: "muted" }, "No attempt has finished yet."),
  );
}

function drawCandidates() {
  const run = shownRun();
  const lists = {
    Best: ranked(run),
    Failed: run.finished.filter((c) => !isScored(c)).reverse(),
    Newest: run.all.toReversed(),
  };
  const options = Object.keys(lists).filter((name) => lists[name].length);
  const list = current("List", options);
  const explain = (facts) =>
    facts && (list === "Failed" ? facts.error.trim().split("\n").at(-1) : facts.reason);
  const columns = [
    ["Candidate", (c) => link(c.id)],
    ["Operator", (c) => c.operator],
    ["Parent", (c) => c.parent && link(c.parent.id)],
    ["Score", outcome, "number"],
    [list === "Failed" ? "Error" : "Why it was made", (c) => text(c.facts).then(explain), "wide"],
  ];
  fill(find("#candidates .controls"), choice("List", options, drawCandidates));
  fill(
    find("#candidates .table"),
    list ? table(list, columns, lists[list]) : el("p", { class: "muted" }, "None yet."),
  );
}
