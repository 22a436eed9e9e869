// Figures, itemsets and rules as the reader sees them, in the style of wording.py.
import { names, rules } from "data.js";
import { element } from "dom.js";

const decimals = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);

export const number = decimals[0].format;

export function counted(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share > 0.999 && share < 1) return ">99.9%";
  return share > 0 && share < 0.0001 ? "<0.01%" : `${Number((100 * share).toFixed(share >= 0.01 ? 1 : 2))}%`;
}

export function ratio(value) {
  return Number.isFinite(value) ? decimals[Math.abs(value) < 10 ? 2 : 1].format(value) : "–";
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
