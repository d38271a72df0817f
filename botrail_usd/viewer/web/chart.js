// The timing chart. A click or a drag seeks, the wheel zooms on the axis or with Ctrl, and hovering names a bar.

import { element, fill, seconds } from "dom.js";
import { axisTicks, drawTrack, hoverLines, incidentsAt } from "chart_tracks.js";

const NARROWEST_SECONDS = 0.05;
const HOVER_PIXELS = 3;

export class Chart {
  /** `onSeek` is given a time, and `onIncident` an incident's number. */
  constructor(root, onSeek, onIncident) {
    Object.assign(this, { root, onSeek, onIncident });
    this.data = { duration: 0, groups: [], incidents: [] };
    this.zoomed = null;
    this.t = 0;
    this.tracks = new Map();
    this.axis = element("div.track", { id: "chart-axis", role: "slider", ariaLabel: "Time", tabIndex: 0 });
    this.rows = element("div.chart-rows");
    this.cursor = element("div", { id: "chart-cursor" });
    this.tip = element("div", { id: "chart-tip", role: "tooltip", hidden: true });
    const zoom = element(
      "div.label",
      {},
      element("button", { ariaLabel: "Zoom in", title: "Zoom in", onclick: () => this.zoom(0.5, this.t) }, "+"),
      element("button", { ariaLabel: "Zoom out", title: "Zoom out", onclick: () => this.zoom(2, this.t) }, "−"),
      element("button", { title: "Show the whole bake", onclick: () => this.setWindow(0, Infinity) }, "Fit"),
    );
    const head = element("div.chart-row.chart-head", {}, zoom, this.axis);
    this.scroller = element("div.chart-scroller", {}, head, this.rows);
    fill(root, this.scroller, this.cursor, this.tip);
    root.addEventListener("pointerdown", (event) => this.press(event));
    root.addEventListener("pointermove", (event) => this.move(event));
    root.addEventListener("pointerleave", () => (this.tip.hidden = true));
    root.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.axis.addEventListener("keydown", (event) => this.step(event));
    new ResizeObserver(() => this.draw()).observe(this.axis);
  }

  get window() {
    return this.zoomed ?? [0, Math.max(this.data.duration, NARROWEST_SECONDS)];
  }

  show(data) {
    this.data = data;
    const [start, end] = this.zoomed ?? [0, Infinity];
    this.setWindow(start, end - start);
  }

  showTime(t) {
    const [start, end] = this.window;
    const hasMoved = t !== this.t;
    this.t = t;
    const shown = Math.min(t, this.data.duration);
    if (this.zoomed && hasMoved && (shown < start || shown > end)) {
      this.setWindow(shown - 0.1 * (end - start), end - start);
    }
    this.placeCursor();
  }

  zoom(factor, around) {
    const [start, end] = this.window;
    const centre = around >= start && around <= end ? around : (start + end) / 2;
    const length = Math.max((end - start) * factor, NARROWEST_SECONDS);
    this.setWindow(centre - ((centre - start) * length) / (end - start), length);
  }

  setWindow(start, length) {
    const first = Math.max(Math.min(start, this.data.duration - length), 0);
    this.zoomed = length < this.data.duration ? [first, first + length] : null;
    this.draw();
  }

  draw() {
    const [start, end] = this.window;
    const width = this.axis.clientWidth;
    const scale = { start, end, width, x: (t) => ((t - start) / (end - start)) * width };
    const { groups, incidents, duration } = this.data;
    const incidentRow = { name: "incidents", kind: "incident", incidents };
    this.tracks.clear();
    const drawRow = (row) => {
      const track = drawTrack(row, scale, duration);
      this.tracks.set(track, row);
      const label = element("div.label", { title: `${row.kind} ${row.name}` }, row.name);
      return element(`div.chart-row.${row.kind}`, { dataset: { name: row.name } }, label, track);
    };
    const drawGroup = ({ station, rows }) => [station ? element("div.station", {}, station) : null, rows.map(drawRow)];
    fill(this.rows, incidents.length > 0 && drawRow(incidentRow), groups.map(drawGroup));
    fill(this.axis, axisTicks(scale));
    Object.assign(this.axis, { ariaValueMin: start, ariaValueMax: end });
    this.placeCursor();
  }

  placeCursor() {
    const [start, end] = this.window;
    const share = (Math.min(this.t, this.data.duration) - start) / (end - start);
    this.cursor.hidden = share < 0 || share > 1;
    this.cursor.style.left = `${this.axis.offsetLeft + share * this.axis.clientWidth}px`;
    this.axis.ariaValueNow = this.t;
  }

  timeAt(event) {
    const [start, end] = this.window;
    const share = (event.clientX - this.axis.getBoundingClientRect().left) / this.axis.clientWidth;
    return start + Math.min(Math.max(share, 0), 1) * (end - start);
  }

  get reach() {
    const [start, end] = this.window;
    return (HOVER_PIXELS * (end - start)) / this.axis.clientWidth;
  }

  press(event) {
    const track = event.target.closest(".track");
    if (!track || event.button !== 0) return;
    const t = this.timeAt(event);
    const [number] = incidentsAt(this.tracks.get(track)?.incidents ?? [], t, 2 * this.reach);
    if (number !== undefined) return this.onIncident(number);
    this.root.setPointerCapture(event.pointerId);
    this.onSeek(t);
  }

  move(event) {
    const t = this.timeAt(event);
    if (this.root.hasPointerCapture(event.pointerId)) this.onSeek(t);
    const track = event.target.closest(".track");
    const row = this.tracks.get(track);
    const lines = row ? hoverLines(row, t, this.reach) : track ? [seconds(t)] : [];
    this.tip.hidden = lines.length === 0;
    fill(this.tip, lines.map((line) => element("div", {}, line)));
    this.tip.style.left = `${Math.min(event.clientX + 12, innerWidth - this.tip.offsetWidth - 4)}px`;
    this.tip.style.top = `${event.clientY - this.tip.offsetHeight - 10}px`;
  }

  wheel(event) {
    const [start, end] = this.window;
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.setWindow(start + (sideways * (end - start)) / this.axis.clientWidth, end - start);
    } else if (event.ctrlKey || event.target.closest(".chart-head")) {
      this.zoom(Math.exp(event.deltaY / 300), this.timeAt(event));
    } else {
      return;
    }
    event.preventDefault();
  }

  step(event) {
    const [start, end] = this.window;
    const stride = Math.max((end - start) / 100, 0.01);
    const goals = { ArrowLeft: this.t - stride, ArrowRight: this.t + stride, Home: 0, End: this.data.duration };
    if (!(event.key in goals)) return;
    event.preventDefault();
    this.onSeek(Math.min(Math.max(goals[event.key], 0), this.data.duration));
  }
}
