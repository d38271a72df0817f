// Builds elements. A child that is a string becomes a text node, so a name is never read as HTML.

export const byId = (id) => document.getElementById(id);

/** `element("td.name", {title}, ...children)`. Children that are null or false are left out. */
export function element(description, properties = {}, ...children) {
  const [tag, ...classes] = description.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  const { style = {}, dataset = {}, ...plain } = properties;
  Object.assign(made, plain);
  Object.assign(made.style, style);
  Object.assign(made.dataset, dataset);
  fill(made, children);
  return made;
}

export function fill(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) fragment.append(child);
  }
  parent.replaceChildren(fragment);
}

/** Leaves the element alone if it has that text, so that the user's text selection lasts. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** `options` are [value, label]. An open list stays open if they are the same. */
export function setOptions(select, options, chosen) {
  const key = JSON.stringify(options);
  if (select.dataset.options !== key) {
    select.dataset.options = key;
    fill(select, options.map(([value, label]) => element("option", { value }, label)));
  }
  select.value = chosen;
}

export const seconds = (t) => `${t.toFixed(2)} s`;
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
