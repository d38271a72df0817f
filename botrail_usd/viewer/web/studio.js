// The studio's page. The server holds all the state and publishes it by topic; the page draws it and sends commands.

import { Chart } from "chart.js";
import { connectControls, showCamera, showControls } from "controls.js";
import { Diagram } from "diagram.js";
import { byId, seconds, setOptions, setText } from "dom.js";
import { connectEditing, download, showBanner, showEdits, showNotice } from "editing.js";
import { showInspector } from "inspector.js";
import { IoView } from "io.js";
import "splitters.js";
import { showSteps, waitNote } from "steps.js";
import { showSummary } from "summary.js";
import { connectTool, showTool } from "tool.js";
import { Tree } from "tree.js";
import { whenViewLoads } from "view3d.js";

const state = {};
const socket = new WebSocket(`ws://${location.host}/workbench`);

function send(name, fields = {}) {
  showNotice(null);
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ do: name, ...fields }));
}

const select = (path) => send("select", { path, frame: true });
const goToIncident = (number) => send("incident", { number });
const chart = new Chart(byId("chart"), (t) => send("seek", { t }), goToIncident);
const tree = new Tree(byId("scene-tree"), byId("search"), select);
const io = new IoView(byId("io"), (name, value) => send("force", { name, value }));
const sfc = new Diagram(byId("sfc"), select);
const ladder = new Diagram(byId("ladder"), select);

function openTab(name) {
  for (const tab of document.querySelectorAll("[role=tab]")) {
    tab.ariaSelected = tab.dataset.opens === name;
    byId(tab.dataset.opens).hidden = tab.dataset.opens !== name;
  }
  byId("diagram-bar").hidden = !["sfc", "ladder"].includes(name);
  if (state.logic && "diagrams" in state) followDiagrams(state);
}

function showProgram(program) {
  send("diagram", { program });
  if (byId("ladder").hidden) openTab("sfc");
}

function showDiagrams({ diagrams }) {
  sfc.show(diagrams?.sfc, diagrams?.paths);
  ladder.show(diagrams?.ladder, diagrams?.paths);
}

function followDiagrams({ diagrams, logic }) {
  const program = logic.programs.find(({ name }) => name === diagrams?.program);
  sfc.follow(program);
  ladder.follow(program);
  const note = program?.step ? `${program.step}, since ${seconds(program.since)}: ${waitNote(program)}` : "It has ended.";
  setText(byId("diagram-note"), program ? note : diagrams ? "It is not running." : "");
}

function showSelection({ inspector, clock }) {
  const isNew = inspector && inspector.path !== tree.selected;
  tree.select(inspector?.path ?? null);
  showInspector(byId("inspector"), inspector, send);
  if (byId("place")) setText(byId("place"), clock?.place ?? "");
  if (isNew && !["step", "loop", "program"].includes(inspector.noun)) openTab("inspector");
}

function showClock({ clock, chart: { duration }, controls }) {
  chart.showTime(clock.t);
  setText(byId("time"), controls.isLive ? seconds(clock.t) : `${clock.t.toFixed(2)} of ${seconds(duration)}`);
  if (byId("place")) setText(byId("place"), clock.place);
}

// Each view is drawn, in this order, when one of its topics has changed and all of them have come.
const views = [
  [["cell"], ({ cell }) => tree.show(cell.tree)],
  [["cell"], ({ cell }) => io.show(cell.io)],
  [["chart"], () => chart.show(state.chart)],
  [["summary", "chart"], () => showSummary(byId("summary"), state.summary, state.chart.incidents, goToIncident)],
  [["diagrams"], showDiagrams],
  [["diagrams", "logic"], followDiagrams],
  [["diagrams", "cell"], ({ diagrams, cell }) => setOptions(byId("diagram"), cell.programs.map((name) => [name, name]), diagrams?.program)],
  [["logic"], ({ logic }) => showSteps(byId("steps"), logic.programs.map((each) => ({ ...each, note: waitNote(each) })), showProgram)],
  [["logic", "controls", "cell"], ({ logic, controls }) => io.follow(logic, controls.isLive)],
  [["inspector"], showSelection],
  [["edits"], ({ edits }) => showEdits(edits, send)],
  [["controls", "cell"], ({ controls, cell }) => showControls(controls, cell)],
  [["controls"], ({ controls }) => showBanner("error", controls.error)],
  [["camera", "cell"], ({ camera, cell }) => showCamera(camera, cell)],
  [["fault"], ({ fault }) => showBanner("fault", fault)],
  [["picture"], ({ picture }) => (byId("picture").src = picture)],
  [["tool"], ({ tool }) => showTool(tool)],
  [["clock", "chart", "controls"], showClock],
  [["notice"], ({ notice }) => showNotice(notice)],
  // A field goes back to its value when the edit is refused.
  [["notice"], ({ notice }) => notice.isError && showSelection(state)],
  [["download"], () => download(state.download)],
];

socket.onmessage = ({ data }) => {
  const { topic, value } = JSON.parse(data);
  state[topic] = value;
  for (const [topics, draw] of views) {
    if (topics.includes(topic) && topics.every((each) => each in state)) draw(state);
  }
};
socket.onclose = () => showBanner("problem", "The studio has stopped, or has closed this page's connection. Load the page again.");

function answerKey(event) {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("input, select");
  if (event.ctrlKey || event.metaKey) {
    const command = { s: "save", z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
    if (!command || (isTyping && command !== "save")) return;
    // A field that is being typed in sends its edit first.
    document.activeElement.blur();
    send(command);
  } else if (key === " " && !event.target.matches("input, select, button, summary")) {
    send("play");
  } else if (key === "escape" && !isTyping) {
    select(null);
  } else {
    return;
  }
  event.preventDefault();
}

document.title += " · botrail studio";
connectControls(send, state);
connectEditing(send);
connectTool(send);
byId("diagram").onchange = ({ target }) => showProgram(target.value);
for (const tab of document.querySelectorAll("[role=tab]")) tab.onclick = () => openTab(tab.dataset.opens);
document.addEventListener("keydown", answerKey);
whenViewLoads(byId("view"), (inner) => inner.addEventListener("keydown", answerKey));
byId("view").src = "/index.html";
openTab("inspector");
