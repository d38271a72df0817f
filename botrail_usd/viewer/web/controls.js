// The controls of playback, of the 3D view, and of the camera's picture.

import { byId, setOptions, setText } from "dom.js";

export function connectControls(send, state) {
  byId("play").onclick = () => send("play");
  byId("speed").onchange = ({ target }) => send("speed", { speed: Number(target.value) });
  byId("programs").onchange = ({ target }) => send("programs", { names: JSON.parse(target.value) });
  byId("live").onclick = () => send("live", { on: !state.controls.hasGoneLive });
  for (const name of ["physics", "aids", "paths"]) byId(name).onchange = ({ target }) => send(name, { on: target.checked });
  byId("frame-all").onclick = () => send("frame_all");
  byId("cameras").onchange = ({ target }) => send("camera", { name: target.value || null });
  byId("close-camera").onclick = () => send("camera", { name: null });
  byId("record").onclick = () => send(state.camera.percent === null ? "record" : "cancel_video");
  byId("picture").onclick = () => byId("camera").classList.toggle("large");
}

export function showControls(controls, cell) {
  const { isPlaying, isLive, hasGoneLive, pulled, programs, hasPhysics, hasPaths, topSpeed } = controls;
  setText(byId("play"), isPlaying ? "Pause" : "Play");
  setText(byId("live"), hasGoneLive ? "Back to the bake" : "Go live");
  byId("live").hidden = isLive && !hasGoneLive;
  byId("speed").value = controls.speed;
  const choices = [[null, "all"], [[], "none"], ...cell.programs.map((name) => [[name], name])];
  setOptions(byId("programs"), choices.map(([names, label]) => [JSON.stringify(names), label]), JSON.stringify(programs));
  byId("physics").checked = hasPhysics;
  byId("aids").checked = controls.hasAids;
  byId("paths").checked = hasPaths;
  byId("paths").parentElement.hidden = !topSpeed;
  byId("legend").hidden = !hasPaths || !topSpeed;
  setText(byId("top-speed"), `${topSpeed.toPrecision(3)} m/s`);
  const hint = hasPhysics ? "drag a body to pull it, or force a signal in I/O" : "force a signal in I/O";
  setText(byId("status"), isLive && !controls.error ? `Live: ${pulled ? `pulling ${pulled}` : hint}` : "");
}

export function showCamera({ name, percent }, cell) {
  setOptions(byId("cameras"), [["", "none"], ...cell.cameras.map((each) => [each, each])], name ?? "");
  byId("cameras").parentElement.hidden = !cell.cameras.length;
  byId("camera").hidden = name === null;
  setText(byId("camera-name"), name ?? "");
  setText(byId("record"), percent === null ? "Record video" : `${percent}%, cancel`);
}
