// The frame in which viser draws. Its own panels are hidden, since the page has all the controls.

const HIDDEN = ".mantine-Paper-root, .mantine-Notifications-root { display: none !important; }";

export function whenViewLoads(frame, then = () => {}) {
  frame.addEventListener("load", () => {
    const inner = frame.contentDocument;
    inner.head.append(Object.assign(inner.createElement("style"), { textContent: HIDDEN }));
    then(inner);
  });
}
