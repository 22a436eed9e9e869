// The boxes of the filters. Under each stands how it was read, for names with buttons that narrow a term to one item.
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
function boundText(box) {
  const [bound, style] = [boundOf(box.id, box.value), box.id === "min-confidence" ? "percent" : "decimal"];
  return Number.isNaN(bound) ? "" : bound.toLocaleString("en", { style, maximumFractionDigits: 12 });
}

function showBound(box) {
  const [typed, read] = [box.value.trim(), boundText(box)];
  const remark = read ? `Read as ${read}.` : `Not used. Type a number such as ${box.dataset.example}.`;
  box.setAttribute("aria-invalid", Boolean(typed && !read));
  byId(`${box.id}-matches`).textContent = typed && typed !== read ? remark : "";
}

export function choiceIn(box) {
  return box.type !== "checkbox" || box.checked ? box.value : "";
}

export function showChoice(box, choice = "") {
  if (box.type === "checkbox") box.checked = Boolean(choice);
  else if (box.value !== choice) box.value = choice; // Writing to a box would move its caret.
  if (box.type === "search") showMatches(box);
  if (box.type === "text") showBound(box);
}

/** The filter in words, if it is in use. */
export function criterionOf(box) {
  const label = box.labels[0].textContent;
  if (!choiceIn(box)) return [];
  if (box.type === "checkbox") return [`${label}.`];
  const shown = box.type === "text" ? boundText(box) : (box.selectedOptions?.[0].text ?? box.value);
  return shown ? [`${label}: ${shown}.`] : [];
}
