// The family tree: generations from left to right, and a row for each line of descent.

// A candidate shares its row with its main child, so the winner's lineage is one straight line.
// Each other child goes above or below, as close as its family's outline allows.
// No recursion: a lineage may be 100,000 long.
function rowsOf(members) {
  const families = new Map(); // each one's size and, by generation, its reach above and below
  const offsets = new Map(); // from the parent's row

  function arrange(children) {
    const weight = (c) => (c.isWinner ? Infinity : families.get(c).size);
    const [main, ...others] = children.toSorted((a, b) => weight(b) - weight(a));
    const family = families.get(main) ?? { size: 0, above: new Map(), below: new Map() };
    offsets.set(main, 0);
    for (const child of others) {
      const branch = families.get(child);
      const distance = (side, facing) =>
        1 + most([...branch[facing]].map(([at, reach]) => (family[side].get(at) ?? 0) + reach));
      const [up, down] = [distance("above", "below"), distance("below", "above")];
      const side = up <= down ? "above" : "below";
      offsets.set(child, up <= down ? up : -down);
      for (const [at, reach] of branch[side]) {
        family[side].set(at, Math.min(up, down) + reach);
        for (const either of [family.above, family.below]) either.set(at, either.get(at) ?? 0);
      }
      family.size += branch.size;
    }
    return family;
  }

  for (const member of members.toReversed()) {
    const family = arrange(member.children.filter((child) => families.has(child)));
    family.size += 1;
    family.above.set(member.generation, 0);
    family.below.set(member.generation, 0);
    families.set(member, family);
  }
  arrange(members.filter((member) => !member.parent));
  const rows = new Map();
  for (const member of members)
    rows.set(member, (rows.get(member.parent) ?? 0) + offsets.get(member));
  return rows;
}

// The candidates that led somewhere: the top ones, the records, and all their ancestors.
function leadingLines(run) {
  const kept = new Set();
  const combined = run.all.filter((c) => c.operator === "ensemble").slice(-10);
  for (const leader of [
    ...ranked(run).slice(0, 100),
    ...run.records,
    ...combined,
    ...run.all.slice(-20),
  ]) {
    for (let member = leader; member && !kept.has(member); member = member.parent) kept.add(member);
  }
  return run.all.filter((c) => kept.has(c));
}

function treeTraces(run, rows, crowd) {
  const members = [...rows.keys()];
  const place = (c) => [c.generation, rows.get(c)];
  const paths = (list, style, more) => {
    const points = list.flatMap((path) => [...path, [null, null]]);
    return line(
      points.map(([x]) => x),
      points.map(([, y]) => y),
      style,
      { showlegend: false, ...more },
    );
  };
  const elbow = (c) => [
    [c.generation - 0.6, rows.get(c.parent)],
    [c.generation - 0.6, rows.get(c)],
    place(c),
  ];
  const descents = (...operators) =>
    members
      .filter((c) => c.parent && operators.includes(c.operator))
      .map((c) => (rows.get(c) === rows.get(c.parent) ? [place(c.parent), place(c)] : elbow(c)));
  // Bowed, or a line between siblings would run through all those between them.
  const bow = ([x0, y0], [x1, y1]) => [
    [x0, y0],
    [(x0 + x1) / 2 + 0.3, (y0 + y1) / 2 + 0.3],
    [x1, y1],
  ];
  const sources = members
    .filter((c) => c.operator === "ensemble")
    .flatMap((c) =>
      c.inspirations
        .map((id) => run.byId.get(id))
        .filter((source) => rows.has(source))
        .map((source) => bow(place(source), place(c))),
    );
  const width = crowd > 3000 ? 0.5 : crowd > 300 ? 0.9 : 1.3;
  const dotted = { color: colour("pink"), width: 1.4, dash: "1.5px,3px" };
  const band = { color: `${colour("amber")}55`, width: 13 };
  return [
    paths([run.lineage.map(place)], band, { name: "lineage of the best", showlegend: !!run.best }),
    paths(descents("improve", "added"), { color: colour("faint"), width }),
    paths(descents("debug"), { color: colour("orange"), width, dash: "4px,3px" }),
    paths(descents("ensemble"), dotted),
    paths(sources, { ...dotted, shape: "spline" }),
    ...dots(members, place, crowd),
    ...operatorKeys(members),
    star(run.best, place),
  ];
}

async function drawTree() {
  const run = shownRun();
  const node = find("#tree .plot");
  const options = run.all.length > 150 ? ["All", "Leading lines"] : ["All"];
  if (steady(node, "isLarge", run.all.length > 600)) options.reverse();
  const extent = current("Tree", options);
  const members = extent === "All" ? run.all : leadingLines(run);
  const rows = rowsOf(members);
  const [low, high] = [least([0, ...rows.values()]), most([0, ...rows.values()])];
  const generations = most([1, ...members.map((c) => c.generation)]);
  const isTight = high - low > 45 || generations > 80;
  const pad = 0.8 + 0.03 * (high - low);

  fill(find("#tree .controls"), choice("Tree", options, drawTree), chartButtons(node, "tree"));
  fill(
    find("#tree .caption"),
    extent !== "All" &&
      `${count(members.length)} of ${count(run.all.length)} candidates: the top 100, the records, the newest, and their ancestors. `,
    "A dashed line leads to a repair (debug), and dotted lines to a combination (ensemble). A hollow mark has no score.",
  );
  const sibling = (step) => (c) => {
    const brood = members
      .filter((other) => other.parent === c.parent)
      .sort((a, b) => rows.get(a) - rows.get(b));
    return brood[brood.indexOf(c) + step];
  };
  arrowKeys(node, {
    ArrowLeft: (c) => c.parent,
    ArrowRight: (c) => c.children.find((child) => rows.get(child) === rows.get(c)),
    ArrowUp: sibling(1),
    ArrowDown: sibling(-1),
  });
  await draw(node, {
    view: [run.name, extent].join(),
    traces: treeTraces(run, rows, Math.max(members.length, isTight ? 301 : 0)),
    layout: {
      height: Math.min(520, 150 + 14 * (high - low)),
      xaxis: axis("Generation", {
        range: [-0.04 * generations, 1.04 * generations],
        showgrid: false,
        ...(generations < 16 && { dtick: 1 }),
      }),
      yaxis: { visible: false, range: [low - pad, high + pad] },
      margin: { l: 16, r: 16, t: 40, b: 44 },
    },
    locate: (c) => rows.has(c) && { x: c.generation, y: rows.get(c) },
  });
}
