// The scene tree and its search box. A row is [path, name, noun, depth], and the rows come depth first.

import { element, fill } from "dom.js";

const MOST_ROWS = 500;

export class Tree {
  constructor(root, search, onSelect) {
    Object.assign(this, { root, search, onSelect });
    this.sections = [];
    this.selected = null;
    this.opened = new Set();
    this.closedSections = new Set();
    search.addEventListener("input", () => this.draw());
    search.addEventListener("keydown", (event) => {
      if (event.key === "Enter") root.querySelector(".tree-row")?.click();
    });
  }

  show(sections) {
    this.sections = sections.map(({ title, rows }) => ({ title, nodes: linked(rows) }));
    this.draw();
  }

  select(path) {
    if (path === this.selected) return;
    this.selected = path;
    for (const { title, nodes } of this.sections) {
      for (let node = nodes.find((each) => each.path === path); node; node = node.parent) {
        this.closedSections.delete(title);
        if (node.path !== path) this.opened.add(node.path);
      }
    }
    this.draw();
    this.root.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  draw() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) return this.drawMatches(words);
    const section = ({ title, nodes }) => {
      const isOpen = !this.closedSections.has(title);
      const heading = element("button.section", { ariaExpanded: isOpen }, title);
      heading.onclick = () => this.toggle(this.closedSections, title);
      return [heading, isOpen && this.rows(nodes.filter((node) => this.isReached(node)), true)];
    };
    fill(this.root, this.sections.map(section));
  }

  /** What is named just so comes first. */
  drawMatches(words) {
    const text = (node) => `${node.name} ${node.path} ${node.noun}`.toLowerCase();
    const isExact = (node) => [node.name, node.label, node.path].some((name) => name.toLowerCase() === words.join(" "));
    const matches = this.sections.flatMap(({ nodes }) => nodes).filter((node) => words.every((word) => text(node).includes(word)));
    matches.sort((a, b) => isExact(b) - isExact(a));
    fill(this.root, matches.length ? this.rows(matches, false) : element("p.faint", {}, "Nothing has that name."));
  }

  rows(nodes, isNested) {
    const shown = nodes.filter((node, number) => number < MOST_ROWS || node.path === this.selected);
    const more = nodes.length - shown.length;
    return [shown.map((node) => this.row(node, isNested)), more > 0 && element("p.faint", {}, `and ${more} more; search for them`)];
  }

  row(node, isNested) {
    const { path, name, label, noun, depth, hasChildren } = node;
    const opener = element("span.opener");
    if (isNested && hasChildren) {
      Object.assign(opener, { role: "button", ariaLabel: `Open ${name}`, ariaExpanded: this.opened.has(path) });
      opener.onclick = (event) => {
        event.stopPropagation();
        this.toggle(this.opened, path);
      };
    }
    return element(
      "div.tree-row",
      {
        role: "treeitem",
        title: path,
        ariaSelected: path === this.selected,
        style: { paddingLeft: `${isNested ? 12 * depth : 0}px` },
        dataset: { name },
        onclick: () => this.onSelect(path),
      },
      opener,
      element("span.name", {}, isNested ? label : name),
      noun !== "obstacle" && element("span.faint", {}, noun),
    );
  }

  isReached(node) {
    return !node.parent || (this.opened.has(node.parent.path) && this.isReached(node.parent));
  }

  toggle(set, key) {
    if (!set.delete(key)) set.add(key);
    this.draw();
  }
}

function linked(rows) {
  const above = [];
  return rows.map(([path, name, noun, depth]) => {
    const parent = depth ? above[depth - 1] : null;
    const owner = [parent, above[0]].find((each) => depth && name.startsWith(`${each.name}/`));
    if (parent) parent.hasChildren = true;
    above[depth] = { path, name, noun, depth, parent, label: owner ? name.slice(owner.name.length + 1) : name };
    return above[depth];
  });
}
