// Questions about concepts, answered from the part of the lattice and the rules that the page holds.
import { concepts, covers, range, rules } from "data.js";
import { groupOf } from "items.js";

export function parentsOf(concept) {
  return [...covers.parent.filter((_, i) => covers.child[i] === concept).sort()];
}

export function childrenOf(concept) {
  return [...covers.child.filter((_, i) => covers.parent[i] === concept).sort()];
}

export function generatorsOf(concept) {
  const first = concepts.firstGenerator[concept];
  return Array.from(range(concepts.firstGenerator[concept + 1] - first), (i) => concepts.generators.at(first + i));
}

/** The concept of highest count with an item from each group, or -1. For single items, that is their closure. */
export function firstConceptWith(groups) {
  return concepts.count.findIndex((_, concept) => groups.every((group) => concepts.items.countIn(concept, group)));
}

export function conceptOfRule(rule) {
  return firstConceptWith([...rules.antecedent.at(rule), ...rules.consequent.at(rule)].map((item) => groupOf([item])));
}

/** The rules whose left side, or whose two sides together, close to the concept: they lie in it, at its count. */
export function rulesOf(concept) {
  const [items, count] = [groupOf(concepts.items.at(concept)), concepts.count[concept]];
  const starts = (rule) => rules.antecedentCount[rule] === count;
  const ends = (rule) => rules.count[rule] === count && rules.consequent.isWithin(rule, items);
  const belongs = (rule) => (starts(rule) || ends(rule)) && rules.antecedent.isWithin(rule, items);
  return [...range(rules.length).filter(belongs)];
}
