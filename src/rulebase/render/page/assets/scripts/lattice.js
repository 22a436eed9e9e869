// Questions about concepts, answered from the part of the lattice and the rules that the page holds.
import { concepts, highestCountLeftOut, itemCounts, maskOf, objects, pairs, range } from "./data.js";
import { plainItemsOf } from "./names.js";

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

export function objectsOf(concept) {
  const [mask, size] = [maskOf(concepts.items.at(concept)), concepts.items.sizes[concept]];
  return objects.names.filter((_, object) => objects.items.countIn(object, mask) === size);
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

/** The count of items that have no concept on the page. It is a bound from their items and pairs, unless `isExact`. */
function countWithoutConcept(items) {
  const places = items.map((item) => pairs.items.indexOf(item)).filter((place) => place >= 0);
  const pairsOf = (i) => places.filter((j) => j < i).map((j) => pairs.count[(i * (i - 1)) / 2 + j]);
  const count = Math.min(highestCountLeftOut, ...items.map((item) => itemCounts[item]), ...places.flatMap(pairsOf));
  return { count, isExact: !count || items.length === 1 || (items.length === 2 && places.length === 2) };
}

export function countOf(items) {
  const concept = conceptWithAll(items);
  return concept < 0 ? countWithoutConcept(items) : { count: concepts.count[concept], isExact: true };
}

/** For terms that have no concept on the page. Those that mean several items make it a bound. */
export function countOfTerms(terms) {
  const { count, isExact } = countWithoutConcept(plainItemsOf(terms));
  return { count, isExact: isExact && terms.every(({ items }) => items.length === 1) };
}

/** The rules whose left side, or whose two sides together, close to the concept: they lie in it, at its count. */
export function rulesOf(list, concept) {
  const [items, count] = [maskOf(concepts.items.at(concept)), concepts.count[concept]];
  const starts = (rule) => list.leftCount[rule] === count;
  const ends = (rule) => list.count[rule] === count && list.consequent.isWithin(rule, items);
  const belongs = (rule) => (starts(rule) || ends(rule)) && list.antecedent.isWithin(rule, items);
  return [...range(list.length).filter(belongs)];
}
