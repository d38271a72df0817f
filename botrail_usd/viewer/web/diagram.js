// An SFC or a ladder that follows the playhead. The server draws it; a step's groups have its `data-row`.

import { element, fill } from "dom.js";

export class Diagram {
  /** `onSelect` is given the path of a step that is clicked. */
  constructor(root, onSelect) {
    this.root = root;
    this.paths = [];
    this.row = null;
    root.addEventListener("click", (event) => {
      const path = this.paths[event.target.closest("[data-row]")?.dataset.row];
      if (path) onSelect(path);
    });
  }

  show(svg, paths) {
    this.paths = paths;
    this.row = null;
    if (!svg) return fill(this.root, element("p.faint", {}, "The cell has no program."));
    const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
    // It shrinks to fit, but not so far that it cannot be read.
    picture.style.minWidth = `${0.78 * picture.getAttribute("width")}px`;
    fill(this.root, picture);
  }

  /** `state` is that of the program, if it runs. */
  follow(state) {
    for (const marked of this.root.querySelectorAll(".active, .holds, .waits")) {
      marked.classList.remove("active", "holds", "waits");
    }
    const groups = state?.step ? [...this.root.querySelectorAll(`[data-row="${state.row}"]`)] : [];
    for (const group of groups) {
      group.classList.add("active");
      for (const leaf of group.querySelectorAll("[data-leaf]")) {
        leaf.classList.add(state.holding[leaf.dataset.leaf] ? "holds" : "waits");
      }
    }
    if (!groups.length || state.row === this.row || !this.root.offsetParent) return;
    this.row = state.row;
    const top = groups[0].getBoundingClientRect().top - this.root.getBoundingClientRect().top;
    this.root.scrollTop += top - this.root.clientHeight / 3;
  }
}
