// The best score so far, with every finished candidate as a dot.

// The horizontal axis that the reader has chosen, of those that these runs have.
function spending(node, runs) {
  const last = (column) => most(runs.map((run) => run.finished.at(-1)?.[column] ?? 0));
  const [seconds, unit] = steady(node, "unit", timeUnit(last("seconds")));
  const axes = {
    Attempts: { column: "attempts", title: "Attempts", unit: 1 },
    Time: { column: "seconds", title: `Time (${unit})`, unit: seconds },
    ...(last("cost") > 0 && { Cost: { column: "cost", title: "Cost (US$)", unit: 1 } }),
  };
  const options = Object.keys(axes);
  const { column, title, unit: size } = axes[current("Against", options)];
  const end = last(column) / size || 1;
  const whole = column === "attempts" && end < 8 && { dtick: 1 };
  const xaxis = axis(title, { range: [-0.02 * end, 1.02 * end], showgrid: false, ...whole });
  return { options, column, size, end, xaxis, of: (candidate) => candidate[column] / size };
}

// The vertical axis. It always holds the landmarks, and by default no very bad score flattens it.
function scoring(node, scores, landmarks) {
  const all = [...scores, ...landmarks];
  const worstFirst = Float64Array.from(scores, (score) => page.sign * score).sort();
  const median = worstFirst[Math.floor((worstFirst.length - 1) / 2)];
  const fence = median - 2.5 * (worstFirst.at(-1) - median);
  const near = [...scores.filter((score) => page.sign * score >= fence), ...landmarks];
  const [floor, ceiling] = [least(near), most(near)];
  const isFlattened = ceiling > floor && most(all) - least(all) > 1.5 * (ceiling - floor);
  const options = isFlattened ? ["Near the best", "All"] : ["Linear"];
  const isWide = least(all) > 0 && most(all) > 10 * least(all);
  const prefersLog = isWide && page.sign < 0 && ceiling > 100 * floor;
  if (steady(node, "prefersLog", prefersLog)) options.unshift("Log");
  else if (steady(node, "isWide", isWide)) options.push("Log");
  const scale = current("Scores", options);
  const shown =
    scale === "Near the best" ? near : all.filter((score) => scale !== "Log" || score > 0);
  const position = scale === "Log" ? Math.log10 : (score) => score;
  const [low, high] = shown.length ? [least(shown), most(shown)].map(position) : [0, 1];
  const margin = 0.07 * (high - low) || 0.1 * Math.abs(high) || 1;
  const title = `${shortened(page.metric, 24)}, ${page.sign > 0 ? "higher" : "lower"} is better`;
  const yaxis = axis(title, {
    type: scale === "Log" ? "log" : "linear",
    range: [low - margin, high + margin],
  });
  const holds = (score) => position(score) >= low - margin && position(score) <= high + margin;
  const view = [chosen.Scores, yaxis.type];
  return { options, view, position, holds, yaxis };
}

function landmarks(run) {
  const baseline = run.baseline?.score ?? run.summary.baseline_score;
  return [...(baseline === null ? [] : [["baseline", baseline]]), ...page.references];
}

// Level lines, each named in the right margin. Names that would collide are moved apart.
function levels(marks, y, pixels) {
  const [low, high] = y.yaxis.range;
  let ceiling = Infinity;
  const annotations = marks
    .toSorted((a, b) => b[1] - a[1])
    .map(([name, score]) => {
      const natural = (pixels * (y.position(score) - low)) / (high - low);
      ceiling = Math.min(natural, ceiling - 13);
      return {
        text: label(name, 22),
        hovertext: `${label(name, 100)}: ${scoreText(score)}`,
        xref: "paper",
        x: 1,
        xanchor: "left",
        y: y.position(score),
        yshift: ceiling - natural,
        showarrow: false,
        font: { size: 11, color: colour("muted") },
      };
    });
  const shapes = marks.map(([name, score]) => ({
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: score,
    y1: score,
    layer: "below",
    line: { color: colour("muted"), width: 1, dash: name === "baseline" ? "2px,3px" : "7px,4px" },
  }));
  const right = 16 + 6.2 * Math.min(22, most([0, ...marks.map(([name]) => name.length)]));
  return { shapes, annotations, margin: { l: 64, r: right, t: 40, b: 44 } };
}

function bestSoFar(run, x, style, more) {
  const steps = run.best ? [...run.records, { ...run.finished.at(-1), score: run.best.score }] : [];
  return line(
    steps.map(x.of),
    steps.map((step) => step.score),
    { shape: "hv", ...style },
    more,
  );
}

async function drawProgress() {
  const run = shownRun();
  const node = find("#progress .plot");
  const marks = landmarks(run);
  const x = spending(node, [run]);
  const y = scoring(
    node,
    run.finished.filter(isScored).map((c) => c.score),
    [...marks.map(([, score]) => score), ...run.records.map((c) => c.score)],
  );
  const isInside = (c) => isScored(c) && y.holds(c.score);
  const inside = run.finished.filter(isInside);
  const outside = run.finished.filter((c) => !isInside(c));
  const rowOf = (c) => (isScored(c) ? "off scale" : c.status);
  const rows = [...new Set(outside.map(rowOf))].sort();
  const strip = rows.length * 0.05;
  // The strip lies beyond the worst scores, whichever way that is.
  const fromWorst = (low, high) => (page.sign > 0 ? [low, high] : [1 - high, 1 - low]);
  const place = (c) => [x.of(c), c.score];
  const placeInStrip = (c) => [x.of(c), rows.indexOf(rowOf(c))];
  const crowd = run.finished.length;

  fill(
    find("#progress .controls"),
    choice("Against", x.options, drawCurves),
    choice("Scores", y.options, drawCurves),
    chartButtons(node, "progress"),
  );
  refill(
    find("#progress .caption"),
    crowd
      ? "Each dot is a candidate, with its score in the search. Click one to open it, or drag with a mouse to zoom."
      : "No candidate has finished yet.",
    run.best &&
      ranked(run).some((c) => isBetter(c.score, run.best.score)) &&
      " A dot beyond the line was not clearly better than the best.",
  );
  arrowKeys(node, {
    ArrowLeft: (c) => run.all[c.position - 1],
    ArrowRight: (c) => run.all[c.position + 1],
    ArrowUp: (c) => run.records.find((record) => record.order > c.order),
    ArrowDown: (c) => run.records.findLast((record) => !(record.order >= c.order)),
  });
  await draw(node, {
    view: [run.name, x.column, y.view].join(),
    traces: [
      ...dots(inside, place, crowd),
      ...dots(outside, placeInStrip, crowd, { yaxis: "y2" }),
      bestSoFar(run, x, { color: colour("ink"), width: 2 }, { name: "best so far" }),
      ...operatorKeys(run.finished),
      star(run.best, place),
    ],
    layout: {
      height: 400,
      xaxis: { ...x.xaxis, anchor: "free", position: 0 },
      yaxis: {
        ...y.yaxis,
        domain: fromWorst(strip && strip + 0.03, 1),
        showticklabels: inside.length + marks.length > 0,
      },
      yaxis2: axis("", {
        domain: fromWorst(0, strip || 0.01),
        range: page.sign > 0 ? [-0.6, rows.length - 0.4] : [rows.length - 0.4, -0.6],
        fixedrange: true,
        visible: rows.length > 0,
        tickvals: [...rows.keys()],
        ticktext: rows,
        tickfont: { size: 11, color: colour("muted") },
        ticks: "",
        showline: false,
      }),
      ...levels(marks, y, 316 * (1 - strip)),
    },
    locate: (c) => {
      if (c.status === "pending") return null;
      return isInside(c)
        ? { x: x.of(c), y: y.position(c.score) }
        : { x: x.of(c), y: placeInStrip(c)[1], yref: "y2" };
    },
  });
}
