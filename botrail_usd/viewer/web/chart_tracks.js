// What one row of the timing chart looks like, and what it says at a time.
// A scale has the `start` and `end` of the time shown, its `width` in pixels, and `x(t)`. A span is [start, end, name].

import { element, seconds } from "dom.js";

const SVG = "http://www.w3.org/2000/svg";
const TICK_PIXELS = 70;
const NAME_PIXELS = 16;
const MOST_LINES = 8;

export function axisTicks({ start, end, width, x }) {
  const rough = ((end - start) * TICK_PIXELS) / Math.max(width, TICK_PIXELS);
  const power = 10 ** Math.floor(Math.log10(rough));
  const stride = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= rough);
  const ticks = [];
  for (let number = Math.ceil(start / stride); number * stride <= end; number++) {
    const t = number * stride;
    ticks.push(element("span.tick", { style: { left: `${x(t)}px` } }, `${Number(t.toFixed(6))} s`));
  }
  return ticks;
}

export function drawTrack(row, scale, duration) {
  if (row.incidents) return element("div.track", {}, bars(row.incidents.map(incidentSpan), scale, "bar"));
  if (row.trace) return element("div.track", {}, line(row.trace, scale, duration));
  return element("div.track", {}, bars(row.spans, scale, "bar"), bars(row.pauses, scale, "pause"));
}

/** The numbers of the incidents at a time, the one that began nearest to it first. */
export function incidentsAt(incidents, t, reach) {
  const numbers = [...incidents.keys()].filter((number) => covers(incidentSpan(incidents[number]), t, reach));
  return numbers.sort((a, b) => Math.abs(incidents[a].t - t) - Math.abs(incidents[b].t - t));
}

export function hoverLines(row, t, reach) {
  if (row.incidents) {
    return shortened(incidentsAt(row.incidents, t, 2 * reach).map((number) => row.incidents[number].message));
  }
  if (row.trace) {
    const [since, value] = row.trace.findLast(([when]) => when <= t) ?? row.trace[0];
    return [`${row.name} = ${rounded(value)}, since ${seconds(since)}`];
  }
  const unnamed = row.kind === "robot" ? `${row.name} moves` : `${row.name} is on`;
  const spans = [...row.pauses, ...row.spans].filter((span) => covers(span, t, reach));
  return shortened(
    spans.map(([start, end, name]) => `${name || unnamed}: ${start.toFixed(2)} to ${seconds(end)} (${seconds(end - start)})`),
  );
}

const incidentSpan = ({ t, end, kind, a, b }) => [t, end, `${kind}: ${b ? `${a} / ${b}` : a}`];
const covers = ([start, end], t, reach) => start - reach <= t && t <= end + reach;
const rounded = (value) => String(Number(value.toPrecision(10)));

function shortened(lines) {
  if (lines.length <= MOST_LINES) return lines;
  return [...lines.slice(0, MOST_LINES), `and ${lines.length - MOST_LINES} more; zoom in`];
}

/** Of the spans that fall within one pixel, only the first is drawn. */
function bars(spans, { start: first, end: last, width, x }, kind) {
  const drawn = [];
  let covered = -Infinity;
  for (const [number, [start, end, name]] of spans.entries()) {
    const left = Math.max(x(start), 0);
    const right = Math.min(x(end), width);
    if (end < first || start > last || (right - left < 1 && Math.abs(left - covered) < 1)) continue;
    covered = left;
    const style = { left: `${Math.min(left, width - 2)}px`, width: `${right - left}px` };
    drawn.push(element(`div.${kind}.${number % 2 ? "odd" : "even"}`, { style }, right - left >= NAME_PIXELS && name));
  }
  return drawn;
}

function line(trace, { start, end, width, x }, duration) {
  const first = Math.max(trace.findLastIndex(([t]) => t <= start), 0);
  const shown = trace.slice(first).filter(([t]) => t <= end);
  const low = trace.reduce((least, [, value]) => Math.min(least, value), Infinity);
  const high = trace.reduce((most, [, value]) => Math.max(most, value), -Infinity);
  const points = [];
  const labels = [];
  for (const [number, [t, value]] of shown.entries()) {
    const left = Math.max(x(t), 0);
    const right = Math.min(x(shown[number + 1]?.[0] ?? duration), width);
    const y = 16 - (high > low ? (14 * (value - low)) / (high - low) : 0);
    points.push(`${left},${y} ${right},${y}`);
    const text = rounded(value);
    if (right - left > 7 * text.length + 6) {
      labels.push(element("span.value", { style: { left: `${left + 3}px`, top: y > 9 ? "0" : "5px" } }, text));
    }
  }
  const picture = document.createElementNS(SVG, "svg");
  const polyline = picture.appendChild(document.createElementNS(SVG, "polyline"));
  polyline.setAttribute("points", points.join(" "));
  return [picture, labels];
}
