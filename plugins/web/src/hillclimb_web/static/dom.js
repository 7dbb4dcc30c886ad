// Building elements. Strings only ever become text nodes: nothing on this page parses HTML.

const find = (selector) => document.querySelector(selector);

// What the reader has chosen. It outlives redrawing, which a live page does all the time.
const chosen = { run: null, id: null, rows: {} };

function el(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

// Children may be nested in arrays, promised, or left out by being null or false.
function fill(node, ...children) {
  if (isHeld(node)) return node;
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Promise) {
      const place = node.appendChild(el("span", {}));
      child.then((value) => fill(place, value));
    } else if (child instanceof Node) node.append(child);
    else if (child !== null && child !== undefined && child !== false) node.append(visible(child));
  }
  return node;
}

// The same, for a node that must not wait for a selection to end. It is touched only if need be.
function refill(node, ...children) {
  const fresh = el("div", {}, children);
  if (fresh.textContent !== node.textContent) node.replaceChildren(...fresh.childNodes);
}

// A live update leaves alone whatever holds selected text, and catches up when that is let go.
const selection = { keeping: false, held: false };
const isSelected = (node) =>
  node.isConnected && !getSelection().isCollapsed && getSelection().containsNode(node, true);

function isHeld(node) {
  const held = selection.keeping && isSelected(node);
  selection.held ||= held;
  return held;
}

async function keepingSelection(redraw) {
  Object.assign(selection, { keeping: true, held: false });
  await redraw();
  selection.keeping = false;
}

// Control characters, and the marks that make code read in another order than it runs.
const HIDDEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const visible = (text) =>
  String(text).replace(HIDDEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

// The option in force: the reader's, or else the first.
const current = (name, options) => (options.includes(chosen[name]) ? chosen[name] : options[0]);

const button = (name, onclick, more) =>
  el("button", { type: "button", "data-key": name, onclick, ...more }, name);

function choice(name, options, redraw) {
  const choose = (option) => {
    chosen[name] = option;
    keepingFocus(redraw);
  };
  const buttons = options.map((option) =>
    button(option, () => choose(option), { "aria-pressed": option === current(name, options) }),
  );
  return (
    options.length > 1 &&
    el("span", { class: "choice", role: "group", "aria-label": name }, buttons)
  );
}

// Redrawing replaces controls, and a keyboard's place among them must survive that.
async function keepingFocus(redraw) {
  const before = document.activeElement;
  const home = before.closest("section, aside");
  await redraw();
  if (home && !before.isConnected && document.activeElement === document.body) {
    const twin = [...home.querySelectorAll("[data-key]")].find(
      (node) => node.dataset.key === before.dataset.key,
    );
    (twin ?? home).focus({ preventScroll: true });
  }
}

// A column is [heading, cell of a row, class], or false. Long tables show more rows on request.
function table(name, wanted, rows, first = 12) {
  const columns = wanted.filter(Boolean);
  const limit = chosen.rows[name] ?? first;
  const cells = (row) =>
    columns.map(([, cell, kind]) => el("td", { class: kind ?? "" }, cell(row)));
  const headings = columns.map(([heading, , kind]) =>
    el("th", { scope: "col", class: kind ?? "" }, heading),
  );
  const onclick = () => {
    chosen.rows[name] = limit + 100;
    keepingFocus(() => node.replaceWith(table(name, columns, rows)));
  };
  const node = el(
    "div",
    {},
    el(
      "table",
      {},
      el("thead", {}, el("tr", {}, headings)),
      el(
        "tbody",
        {},
        rows.slice(0, limit).map((row) => el("tr", {}, cells(row))),
      ),
    ),
    rows.length > limit &&
      button(`Show more (${count(rows.length - limit)} left)`, onclick, { "data-key": name }),
  );
  return node;
}

const muted = (...children) => el("span", { class: "muted" }, children);
const bar = (share, label) => [
  el("span", { class: "bar", style: `width: ${70 * Math.max(0, share || 0)}%` }),
  label,
];
const pairs = (values, format) =>
  Object.entries(values).map(([name, value]) =>
    el("span", { class: "pair" }, muted(name), " ", format(value)),
  );
