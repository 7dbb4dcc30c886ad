// Diffs are made here, when one is wanted: making them all would take longer than the report.

const CONTEXT = 3;
const DIFF_CELLS = 25e6; // past this many pairs of lines, a changed stretch is shown as replaced

const linesOf = (code) => (code ? code.replace(/\r?\n$/, "").split(/\r?\n/) : []);

// Every line as [" " | "-" | "+", text], by the longest common subsequence.
function diff(before, after) {
  const [a, b] = [linesOf(before), linesOf(after)];
  let [start, endA, endB] = [0, a.length, b.length];
  while (start < endA && start < endB && a[start] === b[start]) start++;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) (endA--, endB--);
  const width = endB - start + 1;
  const size = (endA - start + 1) * width;
  const common = new Uint16Array(size <= DIFF_CELLS ? size : 0);
  const at = (i, j) => (i - start) * width + j - start;
  for (let i = endA - 1; common.length && i >= start; i--) {
    for (let j = endB - 1; j >= start; j--) {
      common[at(i, j)] =
        a[i] === b[j]
          ? common[at(i + 1, j + 1)] + 1
          : Math.max(common[at(i + 1, j)], common[at(i, j + 1)]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (i < start || (i >= endA && j >= endB) || (i < endA && j < endB && a[i] === b[j]))
      (lines.push([" ", a[i++]]), j++);
    else if (j === endB || (i < endA && !(common[at(i + 1, j)] < common[at(i, j + 1)])))
      lines.push(["-", a[i++]]);
    else lines.push(["+", b[j++]]);
  }
  return lines;
}

// The diff of each file that differs between two candidates; null if some text is missing.
async function changes(from, to) {
  const facts = await Promise.all([text(from.facts), text(to.facts)]);
  if (facts.includes(null)) return null;
  const [old, now] = facts.map(({ files }) => new Map(files));
  const answer = [];
  for (const path of new Set([...now.keys(), ...old.keys()])) {
    if (old.get(path) === now.get(path)) continue;
    const codes = await Promise.all(
      [old, now].map((files) => (files.has(path) ? text(files.get(path)) : "")),
    );
    if (codes.includes(null)) return null;
    const lines = diff(...codes);
    if (lines.some(([sign]) => sign !== " ")) answer.push({ path, lines });
  }
  return answer;
}

function diffView(lines) {
  const isNear = (i) =>
    lines.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).some(([sign]) => sign !== " ");
  const rows = lines.map(([sign, content], i) => {
    if (isNear(i))
      return el({ "+": "ins", "-": "del", " ": "span" }[sign], {}, `${sign} ${content}`);
    return (i === 0 || isNear(i - 1)) && el("span", { class: "muted" }, "⋯");
  });
  return el("pre", {}, rows);
}

// A change in one line: its size, and its first new line.
async function gist(from, to) {
  const lines = (await changes(from, to))?.flatMap((change) => change.lines);
  if (!lines) return null;
  const [added, removed] = ["+", "-"].map((wanted) => lines.filter(([sign]) => sign === wanted));
  const first = added
    .find(([, content]) => content.trim())?.[1]
    .trim()
    .slice(0, 200);
  return [
    el("span", { class: "muted" }, `+${added.length} −${removed.length} `),
    el("code", {}, first),
  ];
}
