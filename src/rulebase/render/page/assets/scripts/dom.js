// Building elements, and keeping the reader's place. Strings become text nodes, so a name is never read as markup.

export function byId(id) {
  return document.getElementById(id);
}

function filledIn(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  for (const child of children.flat()) made.append(child);
  return made;
}

export function element(tag, attributes, ...children) {
  return filledIn(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes, ...children) {
  return filledIn(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(onclick, ...children) {
  return element("button", { type: "button", onclick }, ...children);
}

export function note(...children) {
  return element("p", { class: "note" }, ...children);
}

/** Bring an element into sight, and the keyboard to it. */
export function reveal(target, block = "nearest") {
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block });
}

/** After a click that moves things, the second half of a double click would hit something else. */
export function ignoreDoubleClick() {
  const ignore = (event) => {
    if (event.detail < 2) return;
    event.stopPropagation();
    event.preventDefault();
  };
  addEventListener("click", ignore, { capture: true, once: true });
}

/** If a redraw takes away what had the focus, it goes to its successor by id, or else to its part's `data-home`. */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  const home = focused.closest("[data-home]")?.dataset.home;
  redraw();
  const isUsable = (each) => each?.isConnected && !each.disabled && !each.closest("[hidden]");
  if (!isUsable(focused)) [focused.id, home].filter(Boolean).map(byId).find(isUsable)?.focus({ preventScroll: true });
}

/** Act on a key without modifiers. Every other key stays the browser's. */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}
