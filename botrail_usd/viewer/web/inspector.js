// What the selected prim is, where it is, and its settings with the layer that states each.

import { element, fill } from "dom.js";

const POSE_FIELDS = ["x", "y", "z", "roll", "pitch", "yaw"];

/** The field that has the focus keeps it, with what has been typed there. */
export function showInspector(root, data, send) {
  const focused = root.contains(document.activeElement) && root.dataset.path === data?.path && document.activeElement;
  const typed = focused && focused.value !== focused.dataset.sent && focused.value;
  root.dataset.path = data?.path ?? "";
  // Removing a field that was typed in would send it.
  for (const field of root.querySelectorAll("input")) field.onchange = null;
  if (!data) return fill(root, element("p.faint", {}, "Select something in the tree or in the 3D view."));
  const link = (text, path) => element("button.link", { onclick: () => send("select", { path, frame: true }) }, text);
  const fact = ([label, text, path]) => [element("dt", {}, label), element("dd", {}, path ? link(text, path) : text)];
  const dragTool = () => send("drag_tool", { robot: data.robot });
  fill(
    root,
    element("h2", {}, data.name, " ", element("span.faint", {}, data.noun)),
    element("div.path", { id: "selected-path" }, data.path),
    element("dl", {}, data.facts.map(fact), data.pose && [element("dt", {}, "Now at"), element("dd", { id: "place" })]),
    data.robot && element("button", { onclick: dragTool }, "Drag the tool"),
    data.pose && pose(data, send),
    data.settings.length > 0 && element("h3", {}, "Settings"),
    data.settings.map((each) => setting(data.path, each, link, send)),
  );
  const again = focused && [...root.querySelectorAll("input, select")].find((each) => each.ariaLabel === focused.ariaLabel);
  if (!again) return;
  again.focus();
  if (again.type === "text" && typed) again.value = typed;
  else if (again.type === "text") again.select();
}

function textField(label, text, commit) {
  const field = element("input", { type: "text", ariaLabel: label, value: text, spellcheck: false, dataset: { sent: text } });
  field.onchange = field.onblur = () => {
    if (!field.onchange || field.value === field.dataset.sent) return;
    field.dataset.sent = field.value;
    commit(field.value);
  };
  return field;
}

function pose({ path, pose: { parts, layers, whyFixed } }, send) {
  const field = (name, number) => {
    const input = textField(name, parts[number], (text) => send("pose", { path, field: name, text }));
    input.disabled = Boolean(whyFixed);
    return element("label", {}, element("span.faint", {}, `${name} (${number < 3 ? "m" : "°"})`), input);
  };
  return [
    element("h3", {}, "Pose at the start", element("span.layer", {}, layers.join(", "))),
    element("div.fields", {}, POSE_FIELDS.map(field)),
    whyFixed && element("p.faint", {}, whyFixed),
  ];
}

function setting(path, { name, kind, parts, layer, doc, choices }, link, send) {
  const commit = (changed) => send("setting", { path, name, parts: changed });
  const number = (part, index) => {
    const label = parts.length > 1 ? `${name} ${index + 1}` : name;
    return textField(label, part, () => commit([...fields.children].map((field) => field.value)));
  };
  const editors = {
    numbers: () => parts.map(number),
    flag: () =>
      element("input", {
        type: "checkbox",
        ariaLabel: name,
        checked: parts[0] === "true",
        onchange: (event) => commit([String(event.target.checked)]),
      }),
    choice: () =>
      element(
        "select",
        { ariaLabel: name, onchange: (event) => commit([event.target.value]) },
        choices.map((choice) => element("option", { selected: choice === parts[0] }, choice)),
      ),
    links: () => parts.map((target) => link(target, target)),
    text: () => parts.map((part) => element("div", {}, part)),
  };
  const fields = element(["links", "text"].includes(kind) ? "div.lines" : "div.fields", {}, editors[kind]());
  const heading = [element("span.name", {}, name.replace(/^botrail:/, "")), element("span.layer", {}, layer || "default")];
  return element("div.setting", { title: doc, dataset: { name } }, element("div.heading", {}, heading), fields);
}
