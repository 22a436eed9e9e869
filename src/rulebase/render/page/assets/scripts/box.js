// Under a box for names: what each term matched, and buttons that narrow it to one item.
import { names } from "./data.js";
import { button, byId, element } from "./dom.js";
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
    if (!items.length) return ["No item matches ", typed, "."];
    if (items.length > 1) return [typed, ` matches any of ${counted(items.length, "item")}: `, choices(items)];
    const match = element("b", {}, itemView(items[0]));
    return ["Only ", match, ...(others.length ? [" and not ", choices(others)] : [])];
  });
  byId(`${box.id}-matches`).replaceChildren(...lines.map((line) => element("div", {}, ...line)));
}
