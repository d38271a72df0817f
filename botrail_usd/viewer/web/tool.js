// The box that is shown while a robot's tool is dragged.

import { byId, element, fill, setText } from "dom.js";

export function connectTool(send) {
  byId("tool-form").onsubmit = (event) => {
    event.preventDefault();
    send("keep_waypoint", { motion: byId("tool-motion").value });
  };
  byId("tool-done").onclick = () => send("drag_tool", { robot: null });
}

export function showTool(tool) {
  byId("tool").hidden = !tool;
  if (!tool) return;
  setText(byId("tool-place"), `The tool of ${tool.robot} is at ${tool.place}`);
  const hits = tool.collisions.map(([own, other]) => `${own} hits ${other}`);
  const troubles = [...hits, ...(tool.miss ? [`Out of reach by ${tool.miss}`] : [])];
  byId("tool-state").className = troubles.length ? "bad" : "good";
  setText(byId("tool-state"), troubles.join("\n") || "No collision");
  fill(byId("tool-motions"), tool.motions.map((value) => element("option", { value })));
}
