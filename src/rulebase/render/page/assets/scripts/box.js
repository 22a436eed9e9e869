// Under a box: how its text was read. For names, that comes with buttons that narrow a term to one item.
import { names } from "./data.js";
import { button, byId, element } from "./dom.js";
import { boundOf } from "./filters.js";
import { termsOf, typedFor } from "./names.js";
import { counted, folding, itemView } from "./wording.js";

const SUGGESTIONS = 5;

export function showMatches(box) {
  const terms = termsOf(box.value);
  const lines = terms.map(({ text, items, others }, position) => {
    const choose = (item) => {
      box.value = typedFor(terms.map((term) => term.text).with(position, names[item]));
      box.focus();
      box.dispatchEvent(new Event("input", { bubbles: true }));
    };
    const choices = (some) => folding(some, SUGGESTIONS, (item) => button(() => choose(item), itemView(item)));
    const typed = element("q", {}, element("bdi", {}, text));
    if (!items.length) return ["No item matches ", typed, text.includes(" ") ? ". Put commas between names." : "."];
    if (items.length > 1) return [typed, ` matches any of ${counted(items.length, "item")}: `, choices(items)];
    const match = element("b", {}, itemView(items[0]));
    return ["Only ", match, ...(others.length ? [" and not ", choices(others)] : [])];
  });
  const together = box.id === "lacks" ? "None of these may occur:" : "All of these must occur:";
  if (lines.length > 1) lines.unshift([together]);
  byId(`${box.id}-matches`).replaceChildren(...lines.map((line) => element("div", {}, ...line)));
}

/** The number in a box, as the filter takes it. It is empty if there is none. */
export function boundText(box) {
  const [bound, style] = [boundOf(box.id, box.value), box.id === "min-confidence" ? "percent" : "decimal"];
  return Number.isNaN(bound) ? "" : bound.toLocaleString("en", { style, maximumFractionDigits: 12 });
}

export function showBound(box) {
  const [typed, read] = [box.value.trim(), boundText(box)];
  const remark = read ? `Read as ${read}.` : `Not used. Type a number such as ${box.dataset.example}.`;
  box.setAttribute("aria-invalid", Boolean(typed && !read));
  byId(`${box.id}-matches`).textContent = typed && typed !== read ? remark : "";
}
