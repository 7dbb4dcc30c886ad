// Diffs are made here, when one is wanted: making them all would take longer than the report.

const CONTEXT = 3;
const MOST_EDITS = 2000; // past this, a text is shown as replaced whole

const linesOf = (code) => code?.match(/[^\n]*\n|[^\n]+/g) ?? []; // each with its line end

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

// Each file that differs between two candidates; null if some text is missing.
// In a large solution, a file that a candidate does not list is as in the baseline.
async function changes(from, to) {
  const facts = await Promise.all([text(from.facts), text(to.facts)]);
  if (facts.includes(null)) return null;
  const keys = new Map();
  facts.forEach(({ files }, side) => {
    for (const [path, key, inBaseline] of files)
      keys.set(path, (keys.get(path) ?? [inBaseline, inBaseline]).with(side, key));
  });
  const answer = [];
  for (const [path, pair] of keys) {
    if (pair[0] === pair[1]) continue;
    const codes = await Promise.all(pair.map((key) => (key === null ? null : text(key))));
    if (codes.some((code, side) => code === null && pair[side] !== null)) return null;
    answer.push({ path, old: codes[0], now: codes[1], lines: diff(...codes.map(linesOf)) });
  }
  return answer;
}

// The changed lines with their context, and how many lines of each text lie before them.
function hunks(lines) {
  const isNear = (i) =>
    lines.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).some(([sign]) => sign !== " ");
  const answer = [];
  let [old, now, hunk] = [0, 0, null];
  for (const [i, line] of lines.entries()) {
    if (!isNear(i)) hunk = null;
    else if (hunk) hunk.lines.push(line);
    else answer.push((hunk = { old, now, lines: [line] }));
    old += line[0] !== "+";
    now += line[0] !== "-";
  }
  return answer;
}

// One file's part of a patch that `git apply` takes.
function patch({ path, old, now, lines }) {
  const octal = (mark) => `\\${mark.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const quoted = (name) =>
    /[\0- "\\]/.test(name) ? `"${name.replace(/[\0-\x1f"\\]/g, octal)}"` : name;
  const [a, b] = [`a/${path}`, `b/${path}`].map(quoted);
  const mode = (old ?? now).startsWith("#!") ? "100755" : "100644";
  const span = (before, hunk, without) => {
    const length = hunk.lines.filter(([sign]) => sign !== without).length;
    return `${before + Math.sign(length)},${length}`;
  };
  const row = ([sign, line]) =>
    sign + line + (line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n");
  const parts = [
    `diff --git ${a} ${b}\n`,
    old === null && `new file mode ${mode}\n`,
    now === null && `deleted file mode ${mode}\n`,
    lines.length &&
      `--- ${old === null ? "/dev/null" : a}\n+++ ${now === null ? "/dev/null" : b}\n`,
    hunks(lines).map((hunk) => [
      `@@ -${span(hunk.old, hunk, "+")} +${span(hunk.now, hunk, "-")} @@\n`,
      hunk.lines.map(row),
    ]),
  ];
  return parts.flat(Infinity).filter(Boolean).join("");
}

// The lines without their ends, which are spelled out only where they are part of the change.
function readable(lines) {
  const end = (line) => line.match(/\r?\n$/)?.[0] ?? "";
  const ends = new Set(lines.filter(([sign]) => sign !== " ").map(([, line]) => end(line)));
  const names = { "\n": "", "\r\n": " [CRLF]", "": " [no line end]" };
  return lines.map(([sign, line]) => [
    sign,
    line.replace(/\r?\n$/, "").replaceAll("\r", "\\r") +
      (sign !== " " && ends.size > 1 ? names[end(line)] : ""),
  ]);
}

function diffView(lines) {
  const row = ([sign, content, words]) =>
    el(
      { "+": "ins", "-": "del", " ": "span" }[sign],
      {},
      `${sign} `,
      words ? marked(words) : content,
    );
  const rows = hunks(withWords(readable(lines))).map((hunk) => [
    hunk.now > 0 && muted(`⋯ line ${count(hunk.now + 1)}`),
    hunk.lines.map(row),
  ]);
  return el("pre", {}, rows);
}

// A change in one line: its size, and its first new line from near the first new word.
async function gist(from, to) {
  const files = await changes(from, to);
  if (!files) return null;
  const texts = files.filter(({ old, now }) => !isBinary(old + now));
  const lines = texts.flatMap((change) => withWords(readable(change.lines)));
  const [added, removed] = ["+", "-"].map((wanted) => lines.filter(([sign]) => sign === wanted));
  const [, content = "", words] = added.find(([, line]) => line.trim()) ?? [];
  const lead = Math.max(0, (words?.findIndex(([sign]) => sign === "+") ?? 0) - 8);
  const first = words ? [lead > 0 && "…", marked(words.slice(lead))] : content.trim().slice(0, 200);
  return [muted(`+${added.length} −${removed.length} `), el("code", {}, first)];
}
