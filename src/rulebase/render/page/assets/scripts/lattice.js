// Questions about concepts, answered from the part of the lattice and the rules that the page holds.
import { concepts, range } from "./data.js";
import { groupOf } from "./names.js";

export function parentsOf(concept) {
  return concepts.parents.at(concept).sort((a, b) => a - b);
}

export function childrenOf(concept) {
  const only = new Uint8Array(concepts.length).fill(1, concept, concept + 1);
  return [...range(concepts.length).filter((child) => concepts.parents.countIn(child, only))];
}

export function generatorsOf(concept) {
  const first = concepts.firstGenerator[concept];
  return Array.from(range(concepts.firstGenerator[concept + 1] - first), (i) => concepts.generators.at(first + i));
}

/** The concept of highest count with an item from each group, or -1. */
export function conceptWithAny(groups) {
  return concepts.count.findIndex((_, concept) => groups.every((group) => concepts.items.countIn(concept, group)));
}

/** The closure of some items, or -1. */
export function conceptWithAll(items) {
  const group = groupOf(items);
  return concepts.count.findIndex((_, concept) => concepts.items.countIn(concept, group) === items.length);
}

/** The rules whose left side, or whose two sides together, close to the concept: they lie in it, at its count. */
export function rulesOf(list, concept) {
  const [items, count] = [groupOf(concepts.items.at(concept)), concepts.count[concept]];
  const starts = (rule) => list.leftCount[rule] === count;
  const ends = (rule) => list.count[rule] === count && list.consequent.isWithin(rule, items);
  const belongs = (rule) => (starts(rule) || ends(rule)) && list.antecedent.isWithin(rule, items);
  return [...range(list.length).filter(belongs)];
}
