// Several runs on one chart: each group's mean and interval.

const TINTS = ["blue", "orange", "green", "pink", "amber", "sky", "muted"];
const DASHES = ["solid", "8px,4px", "2px,3px", "10px,3px,2px,3px", "14px,5px"];

async function drawOverlay() {
  find("#overlay").hidden = !page.groups.length;
  if (!page.groups.length) return;
  const node = find("#overlay .plot");
  const x = spending(node, page.runs);
  const marks = landmarks(page.runs[0]);
  const curves = page.groups.map((group) => group.curves[x.column]);
  const ends = page.runs.flatMap((run) => run.best?.score ?? []);
  // A run that is in no mean is always drawn by itself.
  const singles = page.groups.map((group, i) =>
    runsOf(group.runs).filter(
      ({ name }) => page.runs.length <= 6 || !curves[i].length || !group.counted.includes(name),
    ),
  );
  // The interval of two runs is too wide to set the scale.
  const bounds = curves.flatMap((curve, i) =>
    page.groups[i].counted.length > 2 && curve.length ? [curve.at(-1).low, curve.at(-1).high] : [],
  );
  const y = scoring(
    node,
    [
      ...curves.flat().map((at) => at.mean),
      ...singles.flat().flatMap((run) => run.records.map((c) => c.score)),
      ...ends,
    ],
    [
      ...marks.map(([, score]) => score),
      ...ends,
      ...bounds.filter((bound) => bound > 0 || least(ends) <= 0),
    ],
  );

  const traces = page.groups.flatMap((group, i) => {
    const color = colour(TINTS[i % TINTS.length]);
    const member = { legendgroup: `${i}`, showlegend: false };
    const along = (name, style, more) =>
      line(
        curves[i].map((at) => at.x / x.size),
        curves[i].map((at) => at[name]),
        { shape: "hv", ...style },
        { ...member, ...more },
      );
    return [
      along("low", { width: 0 }),
      along("high", { width: 0 }, { fill: "tonexty", fillcolor: `${color}26` }),
      ...singles[i].map((run) =>
        bestSoFar(run, x, { color, width: 0.7 }, { ...member, opacity: 0.45 }),
      ),
      along(
        "mean",
        { color, width: 2.4, dash: DASHES[i % DASHES.length] },
        { name: label(group.name), showlegend: true, hoverinfo: "x+y" },
      ),
    ];
  });

  drawGroups(x.options.includes("Cost"));
  fill(
    find("#overlay .controls"),
    choice("Against", x.options, drawCurves),
    choice("Scores", y.options, drawCurves),
    chartButtons(node, "runs"),
  );
  await draw(node, {
    view: [x.column, y.view].join(),
    traces,
    layout: {
      height: 400,
      showlegend: true,
      xaxis: x.xaxis,
      yaxis: y.yaxis,
      ...levels(marks, y, 316),
    },
  });
}

const runsOf = (names) => names.map((name) => page.byName.get(name));

function drawGroups(hasCost) {
  const isNoisy = page.groups.some(({ searched, final }) => searched.mean !== final.mean);
  const mean =
    (name, format) =>
    ({ counted }) =>
      counted.length
        ? format(sum(runsOf(counted).map((run) => run.summary[name])) / counted.length)
        : "–";
  const size = ({ runs, counted }) =>
    counted.length < runs.length ? `${counted.length} of ${runs.length}` : runs.length;
  const columns = [
    ["Group", (group) => [el("strong", {}, group.name), el("div", {}, memberLinks(group))], "wide"],
    ["Runs", size, "number"],
    isNoisy && ["Mean best in the search", ({ searched }) => scoreText(searched.mean), "number"],
    [
      isNoisy ? "Mean best, measured again" : "Mean best",
      ({ final }) => scoreText(final.mean),
      "number",
    ],
    [
      "95% interval",
      ({ final }) => (final.low === null ? "–" : range(final.low, final.high)),
      "number",
    ],
    ["Attempts a run", mean("attempts", (value) => number(value, 4)), "number"],
    hasCost && ["Cost a run", mean("cost_usd", dollars), "number"],
  ];
  fill(find("#overlay .table"), table("groups", columns, page.groups));
  fill(
    find("#unfinished"),
    page.comparisons.map(({ progress }) => progress && el("pre", {}, progress)),
  );
  fill(
    find("#conclusion"),
    isNoisy &&
      el(
        "p",
        {},
        "The score is noisy. The chart has the scores in the search, which favour lucky candidates. Judge by those measured again.",
      ),
    page.comparisons.map(
      ({ name, verdict }) => verdict && el("p", {}, `Seed by seed in ${name}: ${verdict}.`),
    ),
  );
}

// A link to each run of a group, with what sets that run apart.
function memberLinks(group) {
  const runs = runsOf(group.runs);
  const bySeed = runs.length > 1 && new Set(runs.map((run) => run.seed)).size === runs.length;
  return runs.map((run) => {
    const { state, holdout_confirms: confirms } = run.summary;
    const notes = [
      Object.hasOwn(group.copies, run.name)
        ? `a copy of ${group.copies[run.name]}`
        : state !== "finished" && state,
      confirms === false && "not confirmed on holdout",
    ].filter(Boolean);
    const name = bySeed ? `seed ${run.seed}` : run.name;
    return el(
      "span",
      { class: "pair" },
      runLink(run, name),
      notes.length > 0 && muted(` (${notes.join(", ")})`),
    );
  });
}

const drawCurves = () => Promise.all([drawOverlay(), drawProgress()]);
