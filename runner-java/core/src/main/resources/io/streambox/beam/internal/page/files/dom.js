// Strings become text nodes here, and nowhere is one parsed as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Content that has not changed is left alone, which keeps the user's selection and any open
// sections.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

const shown = new WeakMap();

export function renderIfChanged(target, data, render) {
  const key = JSON.stringify(data);
  if (shown.get(target) === key) return;
  shown.set(target, key);
  target.replaceChildren(...render(data));
}
