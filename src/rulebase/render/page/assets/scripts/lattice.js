// Questions about concepts, answered from the part of the lattice and the rules that the page holds.
import { concepts, range } from "./data.js";
import { maskOf } from "./names.js";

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

/** The concept of highest count with an item from each mask, or -1. */
export function conceptWithAny(masks) {
  return concepts.count.findIndex((_, concept) => masks.every((mask) => concepts.items.countIn(concept, mask)));
}

/** The closure of some items, or -1. */
export function conceptWithAll(items) {
  const mask = maskOf(items);
  return concepts.count.findIndex((_, concept) => concepts.items.countIn(concept, mask) === items.length);
}

/** The rules whose left side, or whose two sides together, close to the concept: they lie in it, at its count. */
export function rulesOf(list, concept) {
  const [items, count] = [maskOf(concepts.items.at(concept)), concepts.count[concept]];
  const starts = (rule) => list.leftCount[rule] === count;
  const ends = (rule) => list.count[rule] === count && list.consequent.isWithin(rule, items);
  const belongs = (rule) => (starts(rule) || ends(rule)) && list.antecedent.isWithin(rule, items);
  return [...range(list.length).filter(belongs)];
}
