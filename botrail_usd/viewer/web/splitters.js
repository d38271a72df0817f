// The edges between panels, which can be dragged.

const LEAST_PIXELS = 120;
const SIZES = {
  left: (event) => event.clientX,
  right: (event) => innerWidth - event.clientX,
  bottom: (event) => innerHeight - event.clientY,
};

for (const edge of document.querySelectorAll("[data-resizes]")) {
  const side = edge.dataset.resizes;
  edge.onpointerdown = (event) => edge.setPointerCapture(event.pointerId);
  edge.onpointermove = (event) => {
    if (!edge.hasPointerCapture(event.pointerId)) return;
    const most = 0.7 * (side === "bottom" ? innerHeight : innerWidth);
    document.body.style.setProperty(`--${side}`, `${Math.min(Math.max(SIZES[side](event), LEAST_PIXELS), most)}px`);
  };
}
