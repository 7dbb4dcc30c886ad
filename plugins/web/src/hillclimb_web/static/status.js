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

// A time that `tick` keeps up to date.
const age = (time) => el("span", { "data-time": time }, duration(Math.round(now() - time)));

function tick() {
  for (const node of document.querySelectorAll("[data-time]"))
    if (!isSelected(node)) refill(node, duration(Math.round(now() - node.dataset.time)));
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
  refill(find("#overlay .state"), el("strong", {}, counts.join(", ")), asOf(page.runs));
}

function drawSummary() {
  const run = shownRun();
  const [headline, ...cautions] = run.verdict;
  const isRefuted = run.summary.holdout_confirms === false;
  fill(find("#summary .alert"), isRefuted && headline);
  fill(find("#summary .ending"), ending(run));
  fill(find("#summary dl"), keyFigures(run));
  fill(
    find("#summary .verdict"),
    !isRefuted && el("p", {}, headline),
    cautions.map((caution) => el("p", { class: "caution" }, caution)),
  );
  drawInFlight(run);
  drawSteering(run);
}

// Why it ended, and how to go on.
function ending({ summary }) {
  return null;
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
    figure("Attempts", count(summary.attempts)),
    figure("Time", duration(summary.seconds)),
    (summary.cost_usd > 0 || tokens > 0) &&
      figure(
        "Cost",
        run.all.some((c) => c.price !== null) ? dollars(summary.cost_usd) : "unknown",
        tokens > 0 && counted(tokens, "token"),
      ),
  ];
}

function drawInFlight(run) {}
function drawSteering(run) {}
