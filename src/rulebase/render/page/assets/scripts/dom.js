// Building elements. Strings always become text nodes, so a name can never be read as markup.

export function byId(id) {
  return document.getElementById(id);
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(onclick, ...children) {
  return element("button", { type: "button", onclick }, ...children);
}

export function note(...children) {
  return element("p", { className: "note" }, ...children);
}
