// Questions about concepts, answered from the part of the lattice and the rules that the page holds.
import { concepts, highestCountLeftOut, itemCounts, lists, maskOf, objects, pairs, range } from "./data.js";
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

/** Tell `learn` of each counted itemset that is no concept: how many of `items` it has, its size and its count. */
function visitCounted(items, learn) {
  const mask = maskOf(items);
  const places = items.map((item) => pairs.items.indexOf(item)).filter((place) => place >= 0);
  for (const item of items) learn(1, 1, itemCounts[item]);
  for (const i of places) for (const j of places) if (j < i) learn(2, 2, pairs.count[(i * (i - 1)) / 2 + j]);
  for (const { antecedent, consequent, count, leftCount, rightCount } of lists) {
    for (let rule = 0; rule < count.length; rule++) {
      const [left, right] = [antecedent.countIn(rule, mask), consequent.countIn(rule, mask)];
      learn(left, antecedent.sizes[rule], leftCount[rule]);
      learn(right, consequent.sizes[rule], rightCount[rule]);
      learn(left + right, antecedent.sizes[rule] + consequent.sizes[rule], count[rule]);
    }
  }
}

/** For items that have no concept on the page. A superset's count is no higher than theirs, and a subset's no lower. */
function boundsOf(items) {
  let [least, most] = [0, highestCountLeftOut];
  visitCounted(items, (shared, size, count) => {
    if (shared === items.length) least = Math.max(least, count);
    if (shared === size) most = Math.min(most, count);
  });
  return { least, most };
}

/** The `least` and the `most` that the count of some items can be. */
export function countOf(items) {
  const concept = conceptWithAll(items);
  return concept < 0 ? boundsOf(items) : { least: concepts.count[concept], most: concepts.count[concept] };
}

/** For terms that have no concept on the page. Only those that mean one item narrow it down. */
export function countOfTerms(terms) {
  const { least, most } = boundsOf(plainItemsOf(terms));
  return { least: terms.every(({ items }) => items.length === 1) ? least : 0, most };
}

/** The rules whose left side, or whose two sides together, close to the concept: they lie in it, at its count. */
export function rulesOf(list, concept) {
  const [items, count] = [maskOf(concepts.items.at(concept)), concepts.count[concept]];
  const starts = (rule) => list.leftCount[rule] === count;
  const ends = (rule) => list.count[rule] === count && list.consequent.isWithin(rule, items);
  const belongs = (rule) => (starts(rule) || ends(rule)) && list.antecedent.isWithin(rule, items);
  return [...range(list.length).filter(belongs)];
}
