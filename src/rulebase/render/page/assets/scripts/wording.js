// Figures, itemsets and rules as the reader sees them, in the style of terminal/words.py.
import { minCount, names, noun } from "./data.js";
import { button, element } from "./dom.js";

const MOST_ITEMS = 8;
// So many more appear at each request.
const UNFOLDED = 200;
// How far the reader has unfolded each list, so that it is the same when it is drawn again.
const unfoldedTo = new Map();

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

/** How each column of the table is written. */
export const FIGURES = {
  count: number,
  customers: number,
  expected: roughly,
  worth: (value) => (value >= 10 ? number(value) : ratio(value)),
  support: percent,
  confidence: percent,
  lift: ratio,
  interest: (value) => value.toFixed(1),
};

export function itemView(item) {
  return element("bdi", { class: "item" }, names[item]);
}

/** The views of the first entries, and a button for more. */
export function folding(entries, most, view, tag = "span") {
  const key = `${tag} ${most} ${entries}`;
  const spaced = (some) => some.flatMap((entry) => [view(entry), " "]);
  const more = (start) => {
    if (start >= entries.length) return [];
    const unfold = (event) => {
      const next = spaced(entries.slice(start, start + UNFOLDED));
      event.stopPropagation();
      unfoldedTo.set(key, start + UNFOLDED);
      holder.replaceWith(...next, ...more(start + UNFOLDED));
      const first = next[0].querySelector("button") ?? next[0];
      if (first.tabIndex < 0) first.tabIndex = -1;
      first.focus();
    };
    const opener = button(unfold, `and ${number(entries.length - start)} more`);
    const holder = element(tag === "ul" ? "li" : "span", { class: "more" }, opener);
    return [holder];
  };
  const shown = unfoldedTo.get(key) ?? most;
  return element(tag, {}, spaced(entries.slice(0, shown)), more(shown));
}

export function itemsetView(items, most = MOST_ITEMS) {
  return items.length ? folding(items, most, itemView) : element("i", {}, "no items");
}

/** The items in the mask `asked` are marked, and stand before the fold. */
export function markedItemset(items, asked, most = MOST_ITEMS) {
  const rest = items.slice(most);
  const early = new Set([...items.slice(0, most), ...rest.filter((item) => asked[item]).slice(0, most)]);
  const view = (item) => (asked[item] ? element("mark", {}, itemView(item)) : itemView(item));
  return folding([...early, ...rest.filter((item) => !early.has(item))], early.size, view);
}

/** For the inside of a button or a tooltip, where nothing can be opened. If some are cut, those `asked` for stay. */
export function briefItemset(items, asked = []) {
  const rest = items.length - MOST_ITEMS;
  if (rest <= 0) return element("span", {}, itemsetView(items));
  const first = items.toSorted((a, b) => asked[b] - asked[a] || 0).slice(0, MOST_ITEMS);
  return element("span", {}, itemsetView(first), `and ${number(rest)} more `);
}

export function sidesView(left, right, view = itemsetView) {
  const then = element("span", { class: "then" }, element("span", { class: "arrow" }, "→"), " ", view(right));
  return element("span", { class: "rule" }, left.length ? view(left) : "always ", then);
}

export function ruleView(list, rule, view) {
  return sidesView(list.antecedent.at(rule), list.consequent.at(rule), view);
}

export function countsSentence(count, left, expected) {
  if (!left) return `No ${noun} holds the left side, so nothing supports this rule and nothing contradicts it.`;
  const share = `${number(count)} of the ${counted(left)} with the left side (${percent(count / left)})`;
  const chance = expected === undefined ? "" : `, where chance would give ${roughly(expected)}`;
  return `${share} also ${count === 1 ? "holds" : "hold"} the right${chance}.`;
}

export function ruleSentence(list, rule) {
  return countsSentence(list.count[rule], list.leftCount[rule], list.expected?.[rule]);
}

/** Why some items have no concept on this page, given the bounds on their count. */
export function whyNoConcept({ least, most = least }) {
  if (!most) return `No ${noun} holds these items together.`;
  const from = least === most ? "" : least ? `${number(least)} to ` : "at most ";
  const together = `These items are together in ${from}${counted(most)}`;
  if (most < minCount) return `${together}: too few for a concept, which needs ${number(minCount)}.`;
  const concept = least >= minCount ? "Their concept" : "If they have a concept, it";
  return `${together}. ${concept} was cut from this page, which holds only those of highest count.`;
}
