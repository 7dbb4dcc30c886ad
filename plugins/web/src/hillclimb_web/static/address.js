// The address names what is open: #c007 or, with several runs, #all/best/seed-1/c007.

function address(id, run = shownRun().name) {
  const path = page.runs.length > 1 ? `${run.split("/").map(encodeURIComponent).join("/")}/` : "";
  return `#${path}${id ?? ""}`;
}

// c007, as people type it: c7, C007 or 7.
const fullId = (typed) => typed.trim().replace(/^c?0*(\d+)$/i, (_, n) => `c${n.padStart(3, "0")}`);

function readAddress() {
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const path = new URLSearchParams(`path=${location.hash.slice(1)}`).get("path");
  const [, run, id] = page.byName.has(path) ? [, path] : path.match(/^(?:(.*)\/)?(.*)$/s);
  Object.assign(chosen, { run: run ?? null, id: id ? fullId(id) : null });
}

// Stepping with the arrow keys leaves no trail for Back.
function go(hash, { stepping = false } = {}) {
  if (hash !== location.hash) history[stepping ? "replaceState" : "pushState"](null, "", hash);
  return followAddress({ stepping });
}

async function followAddress({ stepping = false } = {}) {
  const before = shownRun();
  readAddress();
  drawHeader();
  if (shownRun() === before) {
    await keepingFocus(drawInspector);
    document.querySelectorAll(".plot").forEach(point);
  } else await drawAll();
  find("#inspector").scrollTop = 0;
  if (!stepping) revealCandidate();
}

// On a narrow screen the open candidate lies below everything else.
function revealCandidate() {
  const aside = find("#inspector");
  if (chosen.id === null || getComputedStyle(aside).position !== "static") return;
  aside.focus({ preventScroll: true });
  aside.scrollIntoView();
}

function anchor(hash, name, then) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for another tab
    event.preventDefault();
    go(hash).then(then);
  };
  return el("a", { href: hash, "data-key": hash, onclick }, name);
}

const link = (id) => anchor(address(id), id);
const runLink = (run, name) =>
  anchor(address(null, run.name), name, () => find("#summary").scrollIntoView());
