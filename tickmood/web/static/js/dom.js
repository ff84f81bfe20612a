// Building elements. Children become text nodes, so nothing that a post says is read as markup.

export const $ = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** `h("p.muted", {title}, ...children)`; the properties are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    Object.assign(element, properties);
    for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  }
  element.append(...present(children));
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Like `fill`, but elements that stay are not touched, so they keep their focus and selection. */
export function update(element, children) {
  const kept = new Set(children);
  for (const child of [...element.children]) if (!kept.has(child)) child.remove();
  children.forEach((child, index) => {
    if (element.children[index] !== child) element.insertBefore(child, element.children[index] ?? null);
  });
}

export const empty = (title, ...advice) => h("div.empty", h("b", title), h("p", advice));

export function tabs(element, choices, chosen, choose, label = String) {
  const button = (choice) => {
    const made = [...element.children].find((child) => child.textContent === label(choice)) ?? h("button", label(choice));
    return Object.assign(made, { ariaPressed: String(choice === chosen), onclick: () => choose(choice) });
  };
  update(element, choices.map(button));
  return element;
}

/** A link for web addresses alone: a source could send `javascript:`. */
export function link(url, text) {
  if (!/^https?:\/\//i.test(url ?? "")) return text;
  return h("a", { href: url, target: "_blank", rel: "noreferrer" }, text);
}
