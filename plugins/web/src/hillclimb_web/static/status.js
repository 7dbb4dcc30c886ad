// The top of a run: whether it is going, what it has come to, and what it is doing now.

const STATES = {
  running: ["Running", "since"],
  waiting: ["Waiting for an outside agent", "since"],
  finished: ["Finished", "on"],
  stopped: ["Stopped", "on"],
  killed: ["Killed", "after"],
};

// On the clock of the machine that has the run. It stands still while nothing is heard from there.
function now() {
  if (!isLive) return page.time;
  return page.time + ((connection.outage ? connection.heard : Date.now()) - page.received) / 1000;
}

// The time since a moment or, with the sign -1, until it. `tick` keeps it up to date.
const timeFrom = (time, sign) => duration(Math.round(sign * (now() - time)));
const clock = (time, sign = 1) =>
  el("span", { "data-time": time, "data-sign": sign }, timeFrom(time, sign));

function tick() {
  for (const node of document.querySelectorAll("[data-time]"))
    if (!isSelected(node)) refill(node, timeFrom(node.dataset.time, node.dataset.sign));
}

// These lines never wait for a selection to end, and never pass an old state off as the present.
function drawStates() {
  const isOld = !isLive || connection.outage;
  const asOf = (runs) =>
    isOld &&
    runs.some(({ summary }) => summary.state === "running") &&
    `, as of ${moment(now())}, when ${isLive ? "the page was last live" : "this file was made"}`;

  const run = shownRun();
  const { state, state_since: since } = run.summary;
  const [name, word] = STATES[state];
  const line = find("#summary .state");
  line.dataset.state = isOld && state === "running" ? "unknown" : state;
  refill(
    line,
    el("strong", {}, line.dataset.state === "unknown" ? "Was running" : name),
    since && ` ${word} ${moment(since)}`,
    asOf([run]),
  );

  const byState = Map.groupBy(page.runs, ({ summary }) => summary.state);
  const counts = [...byState].map(([state, runs]) => `${runs.length} ${state}`);
  refill(find("#overlay .state"), el("strong", {}, `Runs: ${counts.join(", ")}`), asOf(page.runs));
}

function drawSummary() {
  const run = shownRun();
  const alerts = run.summary.warnings.map((warning) => el("p", { class: "alert" }, warning));
  fill(find("#warnings"), alerts);
  fill(find("#ending"), ending(run));
  fill(find("#summary dl"), keyFigures(run));
  fill(find("#verdict"), run.headline);
  drawInFlight(run);
  drawSteering(run);
}

// Why it ended and how to go on or, until then, when it was last heard of.
function ending({ summary, resume }) {
  const { state, stop_details: details, last_event_time: last } = summary;
  if (state === "running" || state === "waiting")
    return last && ["The last event was ", clock(last), " ago."];
  return [
    `Why: ${details ?? "its process ended without recording a reason."}`,
    state !== "finished" && ["\nTo go on, use ", el("code", {}, resume), "."],
  ];
}

function keyFigures(run) {
  const { summary } = run;
  const figure = (name, value, ...details) =>
    el(
      "div",
      {},
      el("dt", {}, name),
      el(
        "dd",
        {},
        value,
        details.map((detail) => detail && el("small", {}, detail)),
      ),
    );
  const scored = (name, candidate, score, interval) =>
    score !== null &&
    figure(
      isRemeasured(candidate, score) ? `${name}, measured again` : name,
      scoreText(score),
      interval && `95%: ${range(...interval)}`,
      candidate && [
        link(candidate.id),
        isRemeasured(candidate, score) && ` ${outcome(candidate)} in the search`,
      ],
    );
  const tokens = summary.input_tokens + summary.output_tokens;
  const since = run.best && summary.attempts - run.best.attempts;
  const { budget, budget_left: left, last_event_time: last } = summary;
  const rest = (name, format, amount = format(left[name] ?? 0)) =>
    budget[name] !== null && [amount, ` of ${format(budget[name])} left`];
  // The journal has the time of the last event, and the clock has run on since.
  const isTicking = summary.state === "running" && last;
  return [
    scored("Best", run.best, summary.best_score, summary.best_interval),
    scored("Baseline", run.baseline, summary.baseline_score, summary.baseline_interval),
    summary.best_holdout_score !== null &&
      figure(
        "Best on holdout",
        scoreText(summary.best_holdout_score),
        summary.baseline_holdout_score !== null &&
          `baseline ${scoreText(summary.baseline_holdout_score)}`,
      ),
    run.best?.attempts > 0 &&
      figure(
        "Last gain",
        `attempt ${count(run.best.attempts)}`,
        since ? `${count(since)} without one since` : "the latest",
      ),
    figure("Attempts", count(summary.attempts), rest("attempts", count)),
    isTicking
      ? figure(
          "Time",
          clock(last - summary.seconds),
          rest("seconds", duration, clock(last + left.seconds, -1)),
        )
      : figure("Time", duration(summary.seconds), rest("seconds", duration)),
    (summary.cost_usd > 0 || tokens > 0 || budget.cost_usd !== null) &&
      figure(
        "Cost",
        summary.cost_usd > 0 || !tokens || run.all.some((c) => c.price !== null)
          ? dollars(summary.cost_usd)
          : "unknown",
        rest("cost_usd", dollars),
        tokens > 0 && counted(tokens, "token"),
      ),
  ];
}

function drawInFlight({ summary }) {
  const steps = summary.open_steps;
  const doing = ({ doing, operator, since }) => {
    if (doing !== "out" && summary.state !== "running") return `cut off while ${doing}`;
    const words = doing === "out" ? "with an outside agent" : doing;
    return [operator === "baseline" ? "scoring" : words, since && [" for ", clock(since)]];
  };
  const columns = [
    ["In flight", (step) => link(step.candidate_id)],
    ["Operator", (step) => step.operator],
    ["Parent", (step) => step.parent_id && link(step.parent_id)],
    steps.some((step) => step.agent) && ["Agent", (step) => step.agent],
    ["Doing", doing, "wide"],
  ];
  fill(find("#in-flight"), steps.length > 0 && table("in flight", columns, steps));
}

function drawSteering({ summary }) {
  const note = (name, ...text) => el("p", { class: "note" }, el("strong", {}, name), text);
  fill(
    find("#steering"),
    summary.hints.map((hint) => note("Hint: ", hint)),
    Object.entries(summary.pruned).map(([id, reason]) =>
      note("Pruned: ", link(id), " and what came from it. ", reason),
    ),
  );
}
