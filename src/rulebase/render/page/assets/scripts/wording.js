// Figures, itemsets and rules as the reader sees them, in the style of wording.py.
import { names, rules } from "data.js";
import { element } from "dom.js";

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

export function counted(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** Only an exact rule shows 100%. */
export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share === 0 || share === 1) return `${100 * share}%`;
  return `${share >= 0.01 ? (100 * Math.min(share, 0.999)).toFixed(1) : (100 * share).toPrecision(2)}%`;
}

export function ratio(value) {
  if (!Number.isFinite(value)) return "–";
  return Math.abs(value) < 1000 ? value.toFixed(2) : number(value);
}

export function itemName(item) {
  return element("bdi", {}, names[item]);
}

export function itemsetView(items, most = 8) {
  const shown = items.slice(0, most).flatMap((item) => [Object.assign(itemName(item), { className: "item" }), " "]);
  if (items.length > most) shown.push(element("i", {}, `and ${number(items.length - most)} more`));
  return element("span", {}, ...(items.length ? shown : [element("i", {}, "no items")]));
}

export function ruleView(rule, most) {
  const left = rules.antecedent.size(rule) ? itemsetView(rules.antecedent.at(rule), most) : "always ";
  const right = itemsetView(rules.consequent.at(rule), most);
  return element("span", {}, left, element("span", { className: "arrow" }, "→"), " ", right);
}

export function ruleSentence(rule) {
  const [count, left, lift] = [rules.count[rule], rules.antecedentCount[rule], rules.lift[rule]];
  if (!left) return "No transaction holds the left side, so nothing contradicts this rule.";
  const share = `${number(count)} of the ${counted(left, "transaction")} with the left side`;
  const verb = count === 1 ? "holds" : "hold";
  return `${share} also ${verb} the right: confidence ${percent(rules.confidence[rule])}, lift ${ratio(lift)}.`;
}
