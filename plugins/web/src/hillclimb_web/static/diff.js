// Diffs are made here, when one is wanted: making them all would take longer than the report.

const CONTEXT = 3;
const MOST_EDITS = 2000; // past this, a text is shown as replaced whole

const linesOf = (code) => (code ? code.replace(/\r?\n$/, "").split(/\r?\n/) : []);

const wordsOf = (line) => line.match(/[\w.]+|\s+|./gu) ?? [];

// Every item of two lists as [" " | "-" | "+", item], with the fewest edits (Myers, 1986).
// After each number of edits, `paths` holds the path that has come furthest on each diagonal.
function diff(a, b) {
  const follow = (from, sign, i, j) => {
    const start = i;
    while (i < a.length && j < b.length && a[i] === b[j]) [i, j] = [i + 1, j + 1];
    return { from, sign, start, i, j };
  };
  let paths = [follow(null, null, 0, 0)];
  while (paths.length <= MOST_EDITS) {
    const done = paths.find(({ i, j }) => i === a.length && j === b.length);
    if (done) return editsAlong(done, a, b);
    paths = [...paths, null].map((adding, diagonal, before) => {
      const removing = before[diagonal - 1];
      return adding && !(removing?.i >= adding.i)
        ? follow(adding, "+", adding.i, adding.j + 1)
        : follow(removing, "-", removing.i + 1, removing.j);
    });
  }
  return [...a.map((item) => ["-", item]), ...b.map((item) => ["+", item])];
}

function editsAlong(path, a, b) {
  const stretches = [];
  for (let step = path; step; step = step.from) {
    stretches.push(a.slice(step.start, step.i).map((item) => [" ", item]));
    if (step.from)
      stretches.push([[step.sign, step.sign === "+" ? b[step.from.j] : a[step.from.i]]]);
  }
  return stretches.reverse().flat();
}

// Where lines are replaced by as many others, each gets a third item: its words, as a diff.
function withWords(lines) {
  const signs = lines.map(([sign]) => sign).join("");
  for (const { 1: removed, 2: added, index } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let i = index; removed.length === added.length && i < index + added.length; i++) {
      const [old, now] = [lines[i], lines[i + added.length]];
      const words =
        old[1].length + now[1].length < 1000 ? diff(wordsOf(old[1]), wordsOf(now[1])) : [];
      if (words.filter(([sign]) => sign === " ").length <= words.length / 2) continue; // unrelated
      old.push(words.filter(([sign]) => sign !== "+"));
      now.push(words.filter(([sign]) => sign !== "-"));
    }
  }
  return lines;
}

const marked = (words) => words.map(([sign, word]) => (sign === " " ? word : el("mark", {}, word)));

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
    const lines = withWords(diff(...codes.map(linesOf)));
    if (lines.some(([sign]) => sign !== " ")) answer.push({ path, lines });
  }
  return answer;
}

function diffView(lines) {
  const isNear = (i) =>
    lines.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).some(([sign]) => sign !== " ");
  const rows = lines.map(([sign, content, words], i) => {
    const tag = { "+": "ins", "-": "del", " ": "span" }[sign];
    if (isNear(i)) return el(tag, {}, `${sign} `, words ? marked(words) : content);
    return (i === 0 || isNear(i - 1)) && el("span", { class: "muted" }, "⋯");
  });
  return el("pre", {}, rows);
}

// A change in one line: its size, and its first new line from near the first new word.
async function gist(from, to) {
  const lines = (await changes(from, to))?.flatMap((change) => change.lines);
  if (!lines) return null;
  const [added, removed] = ["+", "-"].map((wanted) => lines.filter(([sign]) => sign === wanted));
  const [, content = "", words] = added.find(([, line]) => line.trim()) ?? [];
  const lead = Math.max(0, (words?.findIndex(([sign]) => sign === "+") ?? 0) - 8);
  const first = words ? [lead > 0 && "…", marked(words.slice(lead))] : content.trim().slice(0, 200);
  return [
    el("span", { class: "muted" }, `+${added.length} −${removed.length} `),
    el("code", {}, first),
  ];
}
