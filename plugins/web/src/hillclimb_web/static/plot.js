// What the charts share: plotly.js, the look, clicking, and staying quick with many dots.

async function loadPlotly() {
  const script = document.createElement("script");
  script.textContent = await unpacked("plotly").text();
  document.head.append(script);
}

const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const shortened = (text, width) => (text.length > width ? `${text.slice(0, width - 1)}…` : text);

// plotly.js reads a few tags in its labels, links among them, and takes $x$ for a formula.
const label = (text, width = 48) =>
  visible(shortened(text, width))
    .replaceAll("&", "&amp;")
    .replaceAll("$", "&#36;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");

// In the order of drawing, so that the rare ones lie on top.
const KINDS = {
  pruned: { symbol: "x-thin-open", tint: "faint" },
  improve: { symbol: "circle", tint: "blue" },
  debug: { symbol: "triangle-up", tint: "orange" },
  draft: { symbol: "square", tint: "green" },
  ensemble: { symbol: "diamond", tint: "pink" },
  added: { symbol: "hexagon", tint: "amber" },
  baseline: { symbol: "cross", tint: "muted" },
};

const kindOfDot = (candidate) => (candidate.pruned ? "pruned" : candidate.operator);

const axis = (title, more) => ({
  title: { text: label(title, 60), standoff: 8, font: { size: 12.5 } },
  gridcolor: colour("rule"),
  linecolor: colour("muted"),
  tickcolor: colour("muted"),
  ticks: "outside",
  ticklen: 4,
  showline: true,
  zeroline: false,
  automargin: true,
  exponentformat: "power",
  minexponent: 6,
  separatethousands: true,
  ...more,
});

const line = (x, y, style, more) => ({
  x,
  y,
  mode: "lines",
  line: style,
  hoverinfo: "skip",
  ...more,
});

// Candidates as dots, in a trace for each operator. One without a score is hollow.
function dots(candidates, place, crowd, more) {
  const size = crowd > 3000 ? 3.5 : crowd > 300 ? 5.5 : 8;
  return Object.entries(KINDS)
    .flatMap(([operator, { symbol, tint }]) =>
      [true, false].map((scored) => ({
        members: candidates.filter((c) => kindOfDot(c) === operator && isScored(c) === scored),
        place,
        mode: "markers",
        marker: {
          symbol: scored || operator === "pruned" ? symbol : `${symbol}-open`,
          color: colour(tint),
          size: operator === "improve" ? size : size * (operator === "draft" ? 1.1 : 1.3),
          opacity: crowd > 300 && operator !== "ensemble" ? 0.6 : 0.9,
        },
        legendgroup: operator,
        showlegend: false,
        ...more,
      })),
    )
    .filter((trace) => trace.members.length);
}

const key = (name, style) => ({ x: [null], y: [null], name, hoverinfo: "skip", ...style });
const operatorKeys = (candidates) =>
  Object.entries(KINDS)
    .filter(([operator]) => candidates.some((c) => kindOfDot(c) === operator))
    .map(([operator, { symbol, tint }]) =>
      key(operator, {
        mode: "markers",
        marker: { symbol, color: colour(tint), size: 8 },
        legendgroup: operator,
      }),
    );

const star = (best, place) => ({
  members: best ? [best] : [],
  place,
  showlegend: false,
  mode: "markers",
  marker: {
    symbol: "star",
    size: 15,
    color: colour("ink"),
    line: { color: colour("paper"), width: 1 },
  },
});

// Of a crowd, only dots that are in view and not under another are drawn. Zooming finds the rest.
function placed({ members, place, ...trace }, layout) {
  if (!members) return trace;
  if (members.length > 1000) {
    const [across, up] = [layout.xaxis, layout[trace.yaxis ? "yaxis2" : "yaxis"]];
    const share = (value, { type, range: [low, high] }) =>
      ((type === "log" ? Math.log10(value) : value) - low) / (high - low);
    const spots = new Map();
    for (const member of members) {
      const [x, y] = place(member);
      const [column, row] = [share(x, across), share(y, up)];
      if (column >= 0 && column <= 1 && row >= 0 && row <= 1)
        spots.set(Math.round(column * 240) * 1000 + Math.round(row * 100), member);
    }
    members = [...spots.values()];
  }
  const points = members.map(place);
  return {
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    customdata: members.map((c) => c.id),
    hovertext: members.map((c) => `${c.id} · ${kindOfDot(c)} · ${outcome(c)}`),
    hoverinfo: "text",
    cliponaxis: false,
    ...trace,
  };
}

// What a chart would choose by itself, such as a unit, stays as it was while it is zoomed.
function steady(node, name, value) {
  node.steady ??= {};
  if (!node.classList.contains("zoomed")) node.steady[name] = value;
  return node.steady[name];
}

// `figure.view` names what is plotted: a zoom lasts until that changes.
async function draw(node, figure) {
  const isNew = !node.figure;
  if (node.figure?.view !== figure.view) node.zoom = {};
  node.figure = figure;
  const layout = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("ink") },
    paper_bgcolor: colour("paper"),
    plot_bgcolor: colour("paper"),
    margin: { l: 64, r: 16, t: 40, b: 44 },
    legend: {
      orientation: "h",
      x: 0,
      y: 1,
      yref: "container",
      yanchor: "top",
      tracegroupgap: 0,
      itemdoubleclick: false,
      uirevision: "kept",
    },
    hovermode: "closest",
    hoverlabel: {
      bgcolor: colour("paper"),
      bordercolor: colour("faint"),
      font: { color: colour("ink") },
    },
    ...structuredClone(figure.layout),
    annotations: annotations(figure),
  };
  for (const [name, span] of Object.entries(node.zoom ?? {}))
    layout[name] = { ...layout[name], range: span, autorange: false };
  node.classList.toggle("zoomed", Object.keys(node.zoom ?? {}).length > 0);
  node.style.height = `${layout.height}px`;
  const options = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
  await Plotly.react(
    node,
    figure.traces.map((trace) => placed(trace, layout)),
    layout,
    options,
  );
  if (isNew) listen(node);
}

function listen(node) {
  // Kept from plotly.js, a swipe scrolls the page, and a tap arrives as a click.
  node.addEventListener("touchstart", (event) => event.stopPropagation(), {
    capture: true,
    passive: true,
  });
  node.on("plotly_click", ({ points: [{ customdata: id }] }) => id && go(address(id)));
  node.on("plotly_doubleclick", () => zoomOut(node));
  node.on("plotly_relayout", (change) => {
    const zoomed = ["xaxis", "yaxis"].filter((name) => `${name}.range[0]` in change);
    for (const name of zoomed) node.zoom[name] = [...node.layout[name].range];
    if (zoomed.length) draw(node, node.figure);
  });
}

// The figure's own notes, and a pointer to the open candidate.
function annotations(figure) {
  const candidate = openCandidate();
  const spot = candidate && figure.locate?.(candidate);
  const pointer = spot && {
    text: candidate.id,
    ax: spot.x > 0 ? -26 : 26,
    ay: -16,
    standoff: 6,
    arrowhead: 0,
    arrowwidth: 1,
    arrowcolor: colour("ink"),
    bgcolor: `${colour("paper")}b0`,
    font: { size: 11 },
    ...spot,
  };
  return [...(figure.layout.annotations ?? []), pointer].filter(Boolean);
}

const point = (node) =>
  node.figure?.locate && Plotly.relayout(node, { annotations: annotations(node.figure) });

function zoomOut(node) {
  node.zoom = {};
  node.classList.remove("zoomed");
  drawAll();
}

function chartButtons(node, filename) {
  const save = () =>
    Plotly.downloadImage(node, {
      format: "svg",
      filename,
      width: node.clientWidth,
      height: node.clientHeight,
    });
  return [button("Zoom out", () => zoomOut(node), { class: "unzoom" }), button("Save SVG", save)];
}

// `moves` gives, for each arrow key, the candidate that it leads to from the open one.
function arrowKeys(node, moves) {
  node.onkeydown = (event) => {
    if (!(event.key in moves) || event.altKey || !openCandidate()) return;
    event.preventDefault();
    const next = moves[event.key](openCandidate());
    if (next) go(address(next.id), { stepping: true });
  };
}
