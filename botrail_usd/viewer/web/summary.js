// The cycle time, with the verdict and the assumptions beside it. Each of the three opens to its details.

import { counted, element, fill } from "dom.js";

export function showSummary(root, summary, incidents, onIncident) {
  const { headline, engine, lines, verdict, failures, assumptions } = summary;
  const open = root.querySelector("details[open]")?.id;
  const chip = (id, label, items) =>
    element(
      "details.chip",
      { id, name: "summary", open: id === open },
      element("summary", {}, label),
      element("ul.popup", {}, items.map((item) => element("li", {}, item))),
    );
  const incidentButton = (incident, number) =>
    element("button.link", { onclick: (event) => choose(event, number) }, `${incident.kind}: ${incident.message}`);
  const choose = (event, number) => {
    event.target.closest("details").open = false;
    onIncident(number);
  };
  const others = failures.filter((failure) => !incidents.some(({ message }) => failure.endsWith(message)));
  const reasons = [...incidents.map(incidentButton), ...others];
  const scope = "This is the verdict on this bake alone. botrail-usd verify also checks the stage, the engines and the scenarios.";
  const count = incidents.length ? counted(incidents.length, "incident") : "no incident";
  const labels = { passed: `Passed: ${count}`, failed: incidents.length ? `Failed: ${count}` : "Failed" };
  const verdictChip = (verdict || incidents.length > 0) && chip("verdict", labels[verdict] ?? count, [...reasons, scope]);
  if (verdictChip) verdictChip.classList.add(verdict ?? "failed");
  fill(
    root,
    lines.length ? chip("headline", headline, lines) : element("span", { id: "headline" }, headline),
    element("span.faint", { id: "engine" }, engine),
    verdictChip,
    assumptions.length > 0 && chip("assumptions", counted(assumptions.length, "assumption"), assumptions),
  );
}

document.addEventListener("click", (event) => {
  for (const chip of document.querySelectorAll(".chip[open]")) chip.open = chip.contains(event.target);
});
