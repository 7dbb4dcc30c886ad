// Several runs on one chart: each group's mean and interval.

const TINTS = ["blue", "orange", "green", "pink", "amber", "sky", "muted"];
const DASHES = ["solid", "8px,4px", "2px,3px", "10px,3px,2px,3px", "14px,5px"];

async function drawOverlay() {
  find("#overlay").hidden = !page.groups.length;
  if (!page.groups.length) return;
  const node = find("#overlay .plot");
  const x = spending(page.runs);
  const marks = landmarks(page.runs[0]);
  const curves = page.groups.map((group) => group.curves[x.column]);
  const ends = page.runs.flatMap((run) => run.best?.score ?? []);
  // The interval of two runs is too wide to set the scale.
  const bounds = curves.flatMap((curve, i) =>
    page.groups[i].runs.length > 2 && curve.length ? [curve.at(-1).low, curve.at(-1).high] : [],
  );
  const y = scoring(
    [...curves.flat().map((at) => at.mean), ...ends],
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
    const singles = page.runs.length <= 6 || !curves[i].length ? group.runs : [];
    return [
      along("low", { width: 0 }),
      along("high", { width: 0 }, { fill: "tonexty", fillcolor: `${color}26` }),
      ...singles.map((run) =>
        bestSoFar(page.runs[run], x, { color, width: 0.7 }, { ...member, opacity: 0.45 }),
      ),
      along(
        "mean",
        { color, width: 2.4, dash: DASHES[i % DASHES.length] },
        { name: label(group.name), showlegend: true, hoverinfo: "x+y" },
      ),
    ];
  });

  const mean = (group, name) =>
    sum(group.runs.map((run) => page.runs[run].summary[name])) / group.runs.length;
  const columns = [
    ["Group", (group) => group.name, "wide"],
    ["Runs", (group) => group.runs.length, "number"],
    ["Mean best", ({ final }) => number(final.mean), "number"],
    [
      "95% interval",
      ({ final }) => ((final.low ?? null) === null ? "–" : range(final.low, final.high)),
      "number",
    ],
    ["Attempts a run", (group) => number(mean(group, "attempts"), 4), "number"],
    x.options.includes("Cost") && [
      "Cost a run",
      (group) => dollars(mean(group, "cost_usd")),
      "number",
    ],
  ];
  fill(find("#conclusion"), page.conclusion && `Seed by seed: ${page.conclusion}.`);
  fill(find("#overlay .table"), table("groups", columns.filter(Boolean), page.groups));
  fill(
    find("#overlay .controls"),
    choice("Against", x.options, drawCurves),
    choice("Scores", y.options, drawCurves),
    chartButtons(node, "runs"),
  );
  await draw(node, {
    view: [x.column, x.size, y.scale].join(),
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

const drawCurves = () => Promise.all([drawOverlay(), drawProgress()]);
