// Figures, itemsets and rules as the reader sees them, in the style of wording.py.
import { names, noun } from "./data.js";
import { button, element } from "./dom.js";

export const MOST_ITEMS = 8;
// So many more appear at each request.
const UNFOLDED = 200;

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

export function counted(n, thing = noun) {
  return `${number(n)} ${thing}${n === 1 ? "" : "s"}`;
}

/** As `toFixed`, but an exact half goes to the even digit, as it does in the parts that Python wrote. */
function fixed(value, digits) {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

/** Only an exact rule shows 100%. */
export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share === 0 || share === 1) return `${100 * share}%`;
  return `${share >= 0.01 ? fixed(100 * Math.min(share, 0.999), 1) : (100 * share).toPrecision(2)}%`;
}

export function ratio(value) {
  if (!Number.isFinite(value)) return "–";
  return Math.abs(value) < 1000 ? fixed(value, 2) : number(value);
}

export function roughly(value) {
  return value >= 10 ? number(value) : value >= 0.05 ? value.toFixed(1) : "<0.1";
}

export function itemView(item) {
  return element("bdi", { class: "item" }, names[item]);
}

/** The views of the first entries, and a button for more. */
export function folding(entries, most, view, tag = "span") {
  const spaced = (some) => some.flatMap((entry) => [view(entry), " "]);
  const more = (start) => {
    if (start >= entries.length) return [];
    const unfold = (event) => {
      const next = spaced(entries.slice(start, start + UNFOLDED));
      event.stopPropagation();
      holder.replaceWith(...next, ...more(start + UNFOLDED));
      const first = next[0].querySelector("button") ?? next[0];
      if (first.tabIndex < 0) first.tabIndex = -1;
      first.focus();
    };
    const opener = button(unfold, `and ${number(entries.length - start)} more`);
    const holder = element(tag === "ul" ? "li" : "span", { class: "more" }, opener);
    return [holder];
  };
  return element(tag, {}, spaced(entries.slice(0, most)), more(most));
}

export function itemsetView(items, most = MOST_ITEMS) {
  return items.length ? folding(items, most, itemView) : element("i", {}, "no items");
}

/** For the inside of a button or a tooltip, where nothing can be opened. */
export function briefItemset(items) {
  const rest = items.length - MOST_ITEMS;
  return element("span", {}, itemsetView(items.slice(0, MOST_ITEMS)), rest > 0 ? `and ${number(rest)} more ` : "");
}

export function ruleView(list, rule, view = itemsetView) {
  const left = list.antecedent.sizes[rule] ? view(list.antecedent.at(rule)) : "always ";
  const arrow = element("span", { class: "arrow" }, "→");
  const right = element("span", { class: "then" }, arrow, " ", view(list.consequent.at(rule)));
  return element("span", { class: "rule" }, left, right);
}

export function ruleSentence(list, rule) {
  const [count, left] = [list.count[rule], list.leftCount[rule]];
  if (!left) return `No ${noun} holds the left side, so nothing supports this rule and nothing contradicts it.`;
  const share = `${number(count)} of the ${counted(left)} with the left side (${percent(list.confidence[rule])})`;
  const expected = list.expected ? `, where chance would give ${roughly(list.expected[rule])}` : "";
  return `${share} also ${count === 1 ? "holds" : "hold"} the right${expected}.`;
}
