// The family tree: generations from left to right, and a row for each line of descent.

// A candidate shares its row with its main child, so the winner's lineage is one straight line.
// Other children go above and below in turn. No recursion: a lineage may be 100,000 long.
function rowsOf(members) {
  const shown = new Set(members);
  const shapes = new Map(); // the rows that a family needs above and below its head
  const offsets = new Map(); // from the parent's row
  const arrange = (children) => {
    const height = (c) => shapes.get(c).above + shapes.get(c).below;
    const [main, ...others] = children.toSorted((a, b) => !!b.isWinner - !!a.isWinner || height(b) - height(a));
    const shape = { above: 0, below: 0, ...shapes.get(main) };
    offsets.set(main, 0);
    for (const child of others) {
      const [near, far, direction] = shape.above <= shape.below ? ["above", "below", 1] : ["below", "above", -1];
      offsets.set(child, direction * (shape[near] + 1 + shapes.get(child)[far]));
      shape[near] += 1 + height(child);
    }
    return shape;
  };
  for (const member of members.toReversed()) shapes.set(member, arrange(member.children.filter((c) => shown.has(c))));
  const { above, below } = arrange(members.filter((c) => !c.parent));
  const rows = new Map();
  for (const member of members) rows.set(member, (rows.get(member.parent) ?? 0) + offsets.get(member));
  return { rows, above, below };
}

// The candidates that led somewhere: the top ones, the records, and all their ancestors.
function leadingLines(run) {
  const kept = new Set();
  const combined = run.all.filter((c) => c.operator === "ensemble").slice(-10);
  for (const leader of [...ranked(run).slice(0, 100), ...run.records, ...combined, ...run.all.slice(-20)]) {
    for (let member = leader; member && !kept.has(member); member = member.parent) kept.add(member);
  }
  return run.all.filter((c) => kept.has(c));
}

async function drawTree() {
  const run = shownRun();
  const node = find("#tree .plot");
  const options = run.all.length > 600 ? ["Leading lines", "All"] : run.all.length > 150 ? ["All", "Leading lines"] : ["All"];
  const extent = current("Tree", options);
  const members = extent === "All" ? run.all : leadingLines(run);
  const { rows, above, below } = rowsOf(members);
  const place = (c) => [c.generation, rows.get(c)];
  const generations = most([1, ...members.map((c) => c.generation)]);
  const height = Math.min(520, 130 + 15 * (above + below));
  const crowd = Math.max(members.length, above + below > 45 || generations > 80 ? 301 : 0);

  const edges = (paths, style, more) => {
    const points = paths.flatMap((path) => [...path, [null, null]]);
    return line(points.map(([x]) => x), points.map(([, y]) => y), style, { showlegend: false, ...more });
  };
  const elbow = (c) => [place(c.parent), [c.generation - 0.6, rows.get(c.parent)], [c.generation - 0.6, rows.get(c)], place(c)];
  const descents = (...operators) => members.filter((c) => c.parent && operators.includes(c.operator)).map(elbow);
  const sources = members.filter((c) => c.operator === "ensemble").flatMap((c) =>
    c.inspirations.map((id) => run.byId.get(id)).filter((source) => rows.has(source)).map((source) => [place(source), place(c)]));
  const width = crowd > 3000 ? 0.4 : crowd > 300 ? 0.7 : 1.2;

  fill(find("#tree .controls"), choice("Tree", options, drawTree), saveButton(node, "tree"));
  fill(
    find("#tree .caption"),
    extent !== "All" && `${count(members.length)} of ${count(run.all.length)} candidates: the top 100, the records, the newest, and their ancestors. `,
    "A dashed line leads to a repair, and dotted lines to a combination. A hollow mark has no score.",
  );
  const sibling = (step) => (c) => {
    const brood = members.filter((other) => other.parent === c.parent).sort((a, b) => rows.get(a) - rows.get(b));
    return brood[brood.indexOf(c) + step];
  };
  steer(node, {
    ArrowLeft: (c) => c.parent,
    ArrowRight: (c) => c.children.find((child) => rows.get(child) === rows.get(c)),
    ArrowUp: sibling(1),
    ArrowDown: sibling(-1),
  });
  const pad = 0.6 + 0.03 * (above + below);
  await draw(node, {
    view: [run.name, extent].join(),
    traces: [
      edges([run.lineage.map(place)], { color: colour("ink"), width: 3 }, { name: "lineage of the best", showlegend: !!run.best }),
      edges(descents("improve", "baseline", "draft").filter(([, , , [, row]]) => row || !run.best), { color: colour("faint"), width }),
      edges(descents("debug"), { color: colour("orange"), width, dash: "4px,3px" }),
      edges([...descents("ensemble"), ...sources], { color: colour("pink"), width: 1.3, dash: "1.5px,3px" }),
      ...dots(members.filter((c) => !c.isWinner), place, crowd),
      ...dots(run.lineage, place, run.lineage.length > 60 ? 301 : 0),
      ...operatorKeys(members),
      { ...star(run.best, place), showlegend: false },
    ],
    layout: {
      height,
      xaxis: axis("Generation", { range: [-0.04 * generations, 1.03 * generations], showgrid: false, ...(generations < 16 && { dtick: 1 }) }),
      yaxis: { visible: false, range: [-below - pad, above + pad] },
      margin: { l: 16, r: 16, t: 30, b: 44 },
    },
    locate: (c) => rows.has(c) && { x: c.generation, y: rows.get(c) },
  });
}
