// The controls for edits: the layer that takes them, undo, redo and saving; and the messages over the 3D view.

import { byId, counted, element, fill, setOptions, setText } from "dom.js";

const NOTICE_MILLISECONDS = 6000;
let noticeTimer;

export function connectEditing(send) {
  for (const name of ["undo", "redo", "save", "download"]) byId(name).onclick = () => send(name);
  byId("layer").onchange = ({ target }) => send("layer", { file: target.value });
  byId("discard").onclick = () => confirm("Discard the edits that are not saved?") && send("discard");
  byId("notice").onclick = () => (byId("notice").hidden = true);
}

export function showEdits(edits, send) {
  const { layers, layer, undo, redo, unsaved, hasFile, hasPythonEdits, problem, notes } = edits;
  setOptions(byId("layer"), layers, layer);
  Object.assign(byId("undo"), { disabled: !undo, title: undo ? `Undo: ${undo}` : "" });
  Object.assign(byId("redo"), { disabled: !redo, title: redo ? `Redo: ${redo}` : "" });
  const title = hasPythonEdits ? "This also writes the edits that were made in Python" : "";
  Object.assign(byId("save"), { hidden: !hasFile, disabled: !unsaved && !hasPythonEdits, title });
  byId("download").hidden = hasFile && !problem;
  byId("discard").hidden = !unsaved;
  setText(byId("unsaved"), unsaved ? counted(unsaved, "unsaved edit") : "");
  showBanner("problem", problem);
  const dismiss = element("button", { onclick: () => send("dismiss_notes") }, "Dismiss");
  byId("notes").hidden = !notes.length;
  fill(byId("notes"), notes.map((note) => element("div", {}, note)), dismiss);
}

export function showBanner(id, text) {
  byId(id).hidden = !text;
  setText(byId(id), text ?? "");
}

/** An error stays until it is clicked, or until the next edit. */
export function showNotice(notice) {
  clearTimeout(noticeTimer);
  showBanner("notice", notice?.text);
  byId("notice").classList.toggle("bad", Boolean(notice?.isError));
  if (notice && !notice.isError) noticeTimer = setTimeout(() => showNotice(null), NOTICE_MILLISECONDS);
}

export async function download({ name, base64 }) {
  const content = await (await fetch(`data:application/octet-stream;base64,${base64}`)).blob();
  element("a", { href: URL.createObjectURL(content), download: name }).click();
}
