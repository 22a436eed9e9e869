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

function figuresSentence(...sides) {
  const isExact = ({ least, most }) => least === most;
  const [both, left, right] = [sides.flat(), ...sides].map(countOf);
  if (!isExact(both) || !isExact(left)) return `This page lacks its figures. ${whyNoConcept(both)}`;
  const lift = (transactions * both.most) / (left.most * right.most);
  return countsSentence(both.most, left.most) + (lift && isExact(right) ? ` Its lift is ${ratio(lift)}.` : "");
}

export function showAskedRule(list, rules, choices) {
  const [left, right] = [choices["antecedent-has"], choices["consequent-has"]].map(sideOf);
  const isRule = left.length && right.length && !left.some((item) => right.includes(item));
  const isUnlisted = isRule && !rules.includes(list.withSides(left, right));
  const said = () => [sidesView(left, right), " is not in the table. ", figuresSentence(left, right)];
  byId("asked").replaceChildren(...(isUnlisted ? said() : []));
}
