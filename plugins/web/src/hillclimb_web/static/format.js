// Numbers and times as text.

const ROUNDING = 1e-12; // relative; scores that are closer differ only by rounding

const sum = (values) => values.reduce((total, value) => total + value, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

// Only decimals are rounded away: 1234567 never reads 1234570.
function number(value, digits = 6) {
  if (value === null || value === undefined) return "–";
  const size = magnitude(value);
  const rounded = Number(value.toPrecision(size < 15 ? Math.max(digits, size + 1) : digits));
  return value && (size < -4 || size >= 15) ? rounded.toExponential() : String(rounded);
}

// A score, with enough digits to tell it from the nearest other score on the page.
function scoreText(score) {
  if (!score) return number(score);
  const margin = ROUNDING * Math.abs(score);
  const below = page.scores[rank(score - margin) - 1] ?? -Infinity;
  const above = page.scores[rank(score + margin)] ?? Infinity;
  const gap = Math.min(score - below, above - score);
  return number(score, Math.min(15, Math.max(6, magnitude(score) - magnitude(gap) + 1)));
}

// How many scores on the page are lower.
function rank(score) {
  let [low, high] = [0, page.scores.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (page.scores[middle] < score) low = middle + 1;
    else high = middle;
  }
  return low;
}

const signed = (value) => (value > 0 ? "+" : "") + number(value, 3);
const count = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
const dollars = (value) => "$" + (value >= 0.1 ? value.toFixed(2) : number(value, 3));
const range = (low, high) => `${scoreText(low)} to ${scoreText(high)}`;
const timeUnit = (seconds) =>
  seconds > 7200 ? [3600, "h"] : seconds > 180 ? [60, "min"] : [1, "s"];

function duration(seconds) {
  const [size, unit] = timeUnit(seconds);
  return `${number(Math.max(0, seconds) / size, 3)} ${unit}`;
}

const moment = (time) =>
  new Date(1000 * time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
