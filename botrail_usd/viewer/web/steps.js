// The active step of every program. The rows stay where they are, so the list can be scrolled while it plays.

import { element, fill, setText } from "dom.js";

/** Each of the `programs` has a `name`, a `step` or null, and a `note`. */
export function showSteps(root, programs, onChoose = () => {}) {
  const key = JSON.stringify(programs.map(({ name }) => name));
  if (root.dataset.programs !== key) {
    root.dataset.programs = key;
    const row = ({ name }) =>
      element(
        "div.step-row",
        { onclick: () => onChoose(name) },
        element("span.program", { title: name }, name),
        element("span.step"),
        element("span.note"),
      );
    fill(root, programs.map(row));
  }
  for (const [number, { step, note }] of programs.entries()) {
    const row = root.children[number];
    setText(row.children[1], step ?? "");
    setText(row.children[2], note);
    row.title = step ? `${step}: ${note}` : note;
  }
}

export function waitNote({ step, isHalted, hasFailed, waits }) {
  if (step === null) return "ended";
  if (hasFailed) return "failed as it began";
  if (isHalted) return "halted";
  return waits.length ? `waits for ${waits.join(", ")}` : "";
}
