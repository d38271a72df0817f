// The I/O list with the value of each port at the playhead, and the variables.

import { element, fill, setText } from "dom.js";

const TITLES = { input: "Inputs", output: "Outputs", internal: "Internal signals" };
const FORCES = [["", "free"], ["true", "force on"], ["false", "force off"]];

export class IoView {
  constructor(root, onForce) {
    Object.assign(this, { root, onForce });
    this.rows = new Map();
    this.variables = element("tbody");
  }

  show(ports) {
    this.rows = new Map(ports.map((port) => [port.name, { port, ...this.row(port) }]));
    const section = ([direction, title]) => {
      const own = [...this.rows.values()].filter(({ port }) => port.direction === direction);
      return own.length > 0 && element("tbody", {}, heading(title), own.map(({ row }) => row));
    };
    const table = element("table", {}, Object.entries(TITLES).map(section), this.variables);
    fill(this.root, table, !ports.length && element("p.faint", {}, "The cell has no ports."));
  }

  follow({ programs, ports, variables, forced }, isLive) {
    const active = new Set(programs.map(({ path }) => path));
    const forces = new Map(forced);
    for (const [name, value] of ports) {
      if (!this.rows.has(name)) continue;
      const { port, row, shown, force } = this.rows.get(name);
      setText(shown, typeof value === "boolean" ? (value ? "on" : "off") : (value ?? "–"));
      shown.classList.toggle("on", value === true);
      row.classList.toggle("active", port.paths.some((path) => active.has(path)));
      row.classList.toggle("forced", forces.has(name));
      if (!force) continue;
      force.disabled = !isLive;
      force.title = isLive ? "" : "Choose Go live to force it";
      if (force !== document.activeElement) force.value = String(forces.get(name) ?? "");
    }
    const variable = ([name, value]) =>
      element("tr", { dataset: { name } }, element("td"), element("td.name", {}, name), element("td.value", {}, value));
    fill(this.variables, variables.length > 0 && heading("Variables"), variables.map(variable));
  }

  row({ name, type, description, steps, canBeForced }) {
    const shown = element("span.lamp");
    const onchange = ({ target }) => {
      this.onForce(name, JSON.parse(target.value || "null"));
      target.blur();
    };
    const options = FORCES.map(([value, label]) => element("option", { value }, label));
    const force = canBeForced && element("select", { ariaLabel: `Force ${name}`, onchange }, options);
    const row = element(
      "tr",
      { title: [description, ...steps].join("\n"), dataset: { name } },
      element("td.faint", {}, type),
      element("td.name", {}, name),
      element("td.value", {}, shown),
      element("td", {}, force),
    );
    return { row, shown, force };
  }
}

const heading = (title) => element("tr", {}, element("th", { colSpan: 4 }, title));
