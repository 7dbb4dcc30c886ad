// A candidate's texts: its changes, its code and its prompt, to read, copy or download.

// The views that this candidate has, by name. Each is made when it is chosen.
function textViews(candidate, facts) {
  const { baseline } = shownRun();
  const { parent } = candidate;
  const views = {};
  if (facts.file_count) {
    if (parent) views.Diff = () => changeView(parent, candidate);
    if (baseline && baseline !== candidate && baseline !== parent)
      views["From the baseline"] = () => changeView(baseline, candidate);
    views.Code = () => codeView(candidate, facts);
  }
  if (facts.prompt !== null)
    views.Prompt = async () => {
      const prompt = await text(facts.prompt);
      return prompt === null ? missing(candidate) : el("pre", {}, prompt);
    };
  return views;
}

async function changeView(from, to) {
  const files = await changes(from, to);
  if (!files) return missing(to);
  if (!files.length) return el("p", {}, `The same as ${from.id}, byte for byte.`);
  const file = (change) => [
    el("h3", {}, change.path, " ", el("span", { class: "muted" }, kindOf(change))),
    change.lines.length > 0 && !isBinary(change.old + change.now) && diffView(change.lines),
  ];
  const title = `${counted(files.length, "file")} changed from ${from.id}`;
  return [
    saveBar(el("p", {}, title), `${from.id}-${to.id}.patch`, files.map(patch).join("")),
    files.map(file),
  ];
}

const isBinary = (content) => content.includes("\0");

function kindOf({ old, now }) {
  const unixEnds = (content) => content?.replaceAll("\r\n", "\n");
  const kinds = [
    old === null && "added",
    now === null && "deleted",
    !old && !now && "empty",
    isBinary(old + now) && "binary",
    unixEnds(old) === unixEnds(now) && "only line ends changed",
  ];
  return kinds.filter(Boolean).join(", ");
}

async function codeView(candidate, facts) {
  const files = facts.files.filter(([, key]) => key !== null);
  const contents = await Promise.all(files.map(([, key]) => text(key)));
  if (contents.includes(null)) return missing(candidate);
  const others = facts.file_count - files.length;
  return [
    files.map(([path], i) => [
      saveBar(el("h3", {}, path), path.split("/").at(-1), contents[i]),
      el("pre", {}, isBinary(contents[i]) ? "(a binary file)" : contents[i]),
    ]),
    others > 0 &&
      el("p", { class: "muted" }, `Not shown: ${counted(others, "file")} as in the baseline.`),
  ];
}

// A byte that is not UTF-8 arrives as a lone surrogate. A file can hold it, and the clipboard not.
function saveBar(title, filename, content) {
  const download = () => {
    const parts = content.split(/([\udc80-\udcff])/u);
    const bytes = parts.map((part, i) => (i % 2 ? Uint8Array.of(part.charCodeAt(0)) : part));
    const file = new Blob(bytes, { type: "application/octet-stream" });
    el("a", { href: URL.createObjectURL(file), download: filename }).click();
  };
  const copy = async ({ target }) => {
    await navigator.clipboard.writeText(content);
    fill(target, "Copied");
    setTimeout(() => fill(target, "Copy"), 2000);
  };
  const canCopy = navigator.clipboard && content.isWellFormed() && !isBinary(content);
  const buttons = [canCopy && button("Copy", copy), button("Download", download)];
  return el("div", { class: "heading" }, title, el("span", { class: "controls" }, buttons));
}

async function missing(candidate) {
  if (isLive)
    return el("p", { class: "muted" }, "This appears once hillclimb watch answers again.");
  const folder = (await block("index")).folders[shownRun().name];
  const command = el("code", {}, `hillclimb show ${folder} ${candidate.id}`);
  return el("p", { class: "muted" }, "Left out to keep this file small. See: ", command);
}
