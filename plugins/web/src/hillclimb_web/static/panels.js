// The views that a selector adds: grids, bars and tables.

const GRID_SIDE = 200; // a finer grid shows the best of each block of cells

let panelsDrawn;
async function drawPanels() {
  const { panels, notes, name } = shownRun();
  const state = JSON.stringify([panels, notes, name, colour("paper")]);
  const home = find("#panels .views");
  if (state === panelsDrawn || isHeld(home)) return;
  panelsDrawn = state;
  find("#panels").hidden = !panels.length && !notes.length;
  home.querySelectorAll(".plot").forEach((node) => Plotly.purge(node));
  const views = panels.map((panel, i) =>
    el(
      "div",
      { class: panel.kind === "Grid" ? "grid" : "table" },
      el("h3", {}, panel.title),
      VIEWS[panel.kind](panel, `panel-${i}`),
    ),
  );
  fill(
    home,
    notes.map((note) => el("p", { class: "muted" }, note)),
    views,
  );

  // One scale for all grids, so that islands can be compared; the worst tenth share one colour.
  const grids = panels.filter((panel) => panel.kind === "Grid");
  const values = grids
    .flatMap((grid) => grid.cells.flatMap((cell) => cell.value ?? []))
    .sort((a, b) => page.sign * (a - b));
  const ends = [values[Math.floor(values.length / 10)] ?? 0, values.at(-1) ?? 1];
  await Promise.all(
    [...home.querySelectorAll(".plot")].map((node, i) => draw(node, heatMap(grids[i], ends))),
  );
}

const VIEWS = {
  Grid: (grid) => [
    el(
      "p",
      { class: "caption" },
      pairs(grid.figures, (value) => number(value, 4)),
    ),
    el("div", {
      class: "plot",
      style: "height: 230px",
      role: "img",
      "aria-label": `${grid.title}: ${counted(grid.cells.length, "filled cell")}`,
    }),
  ],
  Bars(bars, name) {
    const rows = Object.entries(bars.values);
    const largest = most(rows.map(([, value]) => Math.abs(value)));
    const columns = [
      ["", ([what]) => cellOf(what)],
      [bars.unit, ([, value]) => bar(value / largest, number(value)), "wide"],
    ];
    return table(name, columns, rows);
  },
  Table({ columns, rows }, name) {
    const kind = (i) => (rows.some((row) => typeof row[i] === "number") ? "number" : "");
    return table(
      name,
      columns.map((heading, i) => [heading, (row) => cellOf(row[i]), kind(i)]),
      rows,
    );
  },
};

const cellOf = (value) =>
  typeof value !== "string"
    ? (page.scores[rank(value)] === value ? scoreText : number)(value)
    : shownRun().byId.has(value)
      ? link(value)
      : value;

const axesOf = (grid) => [
  { title: grid.x_label, bins: grid.columns, ends: grid.x_range, of: (cell) => cell.x },
  { title: grid.y_label, bins: grid.rows, ends: grid.y_range, of: (cell) => cell.y },
];
const cellIn = (grid, { id }) => grid.cells.find((cell) => cell.candidate_id === id);

// The value at the lower edge of a bin, with enough digits to tell it from the next.
function edge({ bins, ends: [low, high] }, bin) {
  const width = high / bins - low / bins;
  const value = low * (1 - bin / bins) + high * (bin / bins);
  const digits = magnitude(Math.max(-low, high)) - magnitude(width) + 2;
  return Math.abs(value) < 1e-9 * width
    ? "0"
    : number(value, width ? Math.min(15, Math.max(3, digits)) : 6);
}

function placeOf(grid, cell) {
  const place = (side, bin = side.of(cell)) =>
    side.ends ? [...new Set([edge(side, bin), edge(side, bin + 1)])].join(" to ") : `bin ${bin}`;
  const named = axesOf(grid).filter((side) => side.title);
  return named.map((side) => `${side.title} ${place(side)}`).join(", ");
}

// The cells that a candidate holds now, in words.
const cellsOf = (candidate) =>
  shownRun()
    .panels.filter((panel) => panel.kind === "Grid" && cellIn(panel, candidate))
    .map((grid) => `${grid.title}: ${placeOf(grid, cellIn(grid, candidate))}`);

// At the edges of at most five stretches of bins, in the axis's own values.
function ticks(side) {
  const { bins, ends } = side;
  if (!ends) return { showticklabels: bins > 1, ...(bins <= 12 && { dtick: 1 }) };
  const step = Math.ceil(bins / 5);
  const every = Array.from({ length: Math.floor(bins / step) + 1 }, (_, i) => i * step);
  const edges = ends[0] === ends[1] ? [Math.floor(bins / 2) + 0.5] : every;
  return { tickvals: edges.map((bin) => bin - 0.5), ticktext: edges.map((bin) => edge(side, bin)) };
}

function heatMap(grid, ends) {
  const [dx, dy] = [grid.columns, grid.rows].map((side) =>
    Math.ceil(Math.max(1, side) / GRID_SIDE),
  );
  const cells = Array.from({ length: Math.ceil(grid.rows / dy) }, () =>
    Array(Math.max(0, Math.ceil(grid.columns / dx))).fill(null),
  );
  for (const cell of grid.cells) {
    const [row, column] = [cells[Math.floor(cell.y / dy)], Math.floor(cell.x / dx)];
    if (
      cell.value !== null &&
      row?.[column] !== undefined &&
      (!row[column] || isBetter(cell.value, row[column].value))
    )
      row[column] = cell;
  }
  const each = (read) => cells.map((row) => row.map((cell) => cell && read(cell)));
  const [xaxis, yaxis] = axesOf(grid).map((side) =>
    axis(side.title, {
      range: [-0.5, side.bins - 0.5],
      showgrid: false,
      mirror: true,
      fixedrange: true,
      ...ticks(side),
    }),
  );
  const gap = Math.max(grid.columns, grid.rows) <= 30 ? 1 : 0;
  const trace = {
    type: "heatmap",
    z: each((cell) => cell.value),
    customdata: each((cell) => cell.candidate_id),
    hovertext: each((cell) => `${label(cell.candidate_id ?? "")} ${scoreText(cell.value)}`),
    hoverinfo: "text",
    hoverongaps: false,
    dx,
    dy,
    xgap: gap,
    ygap: gap,
    zmin: least(ends),
    zmax: most(ends),
    colorscale: "Viridis",
    reversescale: page.sign < 0,
    colorbar: {
      thickness: 10,
      outlinewidth: 0,
      ypad: 0,
      tickfont: { size: 10 },
      exponentformat: "e",
    },
  };
  const margin = { l: 44, r: 8, t: 6, b: 42 };
  return {
    traces: [trace],
    layout: { height: 230, margin, xaxis, yaxis },
    locate: (candidate) => {
      const cell = cellIn(grid, candidate);
      return cell && { x: cell.x, y: cell.y };
    },
  };
}
