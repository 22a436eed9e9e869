// The figures of a rule that the reader spells out in the filters, and that the table does not list.
import { transactions } from "./data.js";
import { byId } from "./dom.js";
import { countOf } from "./lattice.js";
import { plainItemsOf, termsOf } from "./names.js";
import { countsSentence, ratio, sidesView, whyNoConcept } from "./wording.js";

function sideOf(typed) {
  const terms = termsOf(typed);
  return terms.every(({ items }) => items.length === 1) ? plainItemsOf(terms) : [];
}

function figuresSentence(left, right) {
  const counts = [[...left, ...right], left, right].map(countOf);
  if (!counts.every(({ isExact }) => isExact)) return whyNoConcept(counts[0]);
  const [both, leftCount, rightCount] = counts.map(({ count }) => count);
  const lift = both ? ` Its lift is ${ratio((transactions * both) / (leftCount * rightCount))}.` : "";
  return countsSentence(both, leftCount) + lift;
}

export function showAskedRule(list, rules, choices) {
  const [left, right] = [choices["antecedent-has"], choices["consequent-has"]].map(sideOf);
  const isRule = left.length && right.length && !left.some((item) => right.includes(item));
  const isUnlisted = isRule && !rules.includes(list.withSides(left, right));
  const said = () => [sidesView(left, right), " is not in the table. ", figuresSentence(left, right)];
  byId("asked").replaceChildren(...(isUnlisted ? said() : []));
}
