// The page of one bake. It keeps the time itself, and sets viser's player through that player's own time field.

import { Chart } from "chart.js";
import { byId, seconds, setText } from "dom.js";
import "splitters.js";
import { showSteps } from "steps.js";
import { showSummary } from "summary.js";
import { whenViewLoads } from "view3d.js";

// Viser adds up the times of its frames, so a frame may come a rounding later than it should.
const ROUNDING_SECONDS = 0.0001;

const { view, chart: data, summary, runningAtTheEnd } = JSON.parse(byId("data").textContent);
const programs = data.groups.flatMap(({ rows }) => rows).filter(({ kind }) => kind === "program");
const goToIncident = (number) => seek(data.incidents[number].t);
const chart = new Chart(byId("chart"), seek, goToIncident);
let t = 0;
let isPlaying = true;
let lastFrame = null;
let viewTime = null;

function seek(to) {
  t = to;
  isPlaying = false;
}

function stepAt({ name, spans, pauses }) {
  const isNow = ([start, end]) => start <= t && t < end;
  const span = spans.find(isNow) ?? (runningAtTheEnd.includes(name) && spans.at(-1));
  if (!span) return { name, step: null, note: "ended" };
  return { name, step: span[2], note: pauses.find(isNow)?.[2] ?? `${span[0].toFixed(2)} to ${seconds(span[1])}` };
}

/** Returns whether viser's player is there to be set. */
function setViewTime() {
  const inner = byId("view").contentWindow;
  const field = inner.document.querySelector(".mantine-NumberInput-input");
  if (field && viewTime !== t) {
    viewTime = t;
    const setValue = Object.getOwnPropertyDescriptor(inner.HTMLInputElement.prototype, "value").set;
    setValue.call(field, (t + ROUNDING_SECONDS).toFixed(6));
    field.dispatchEvent(new inner.Event("input", { bubbles: true }));
  }
  return Boolean(field);
}

function drawFrame(now) {
  if (isPlaying && lastFrame !== null) {
    const played = (Math.min(now - lastFrame, 250) / 1000) * byId("speed").value;
    t = t >= data.duration ? 0 : Math.min(t + played, data.duration);
  }
  lastFrame = setViewTime() ? now : null;
  chart.showTime(t);
  showSteps(byId("steps"), programs.map(stepAt));
  setText(byId("time"), `${t.toFixed(2)} of ${seconds(data.duration)}`);
  setText(byId("play"), isPlaying ? "Pause" : "Play");
  requestAnimationFrame(drawFrame);
}

byId("play").onclick = () => (isPlaying = !isPlaying);
chart.show(data);
showSummary(byId("summary"), summary, data.incidents, goToIncident);
whenViewLoads(byId("view"));
byId("view").srcdoc = view;
requestAnimationFrame(drawFrame);
