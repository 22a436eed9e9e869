// The model, unpacked from the columns that data.py wrote.
import { byId } from "./dom.js";

const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float64: Float64Array };

async function inflated({ type, deflated }) {
  const text = atob(deflated);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ARRAYS[type](await new Response(stream).arrayBuffer());
}

async function unpacked(columns) {
  const entries = Object.entries(columns).map(async ([name, column]) => [name, await inflated(column)]);
  return Object.fromEntries(await Promise.all(entries));
}

function offsetsOf(sizes) {
  const offsets = new Int32Array(sizes.length + 1);
  for (let i = 0; i < sizes.length; i++) offsets[i + 1] = offsets[i] + sizes[i];
  return offsets;
}

export function range(length) {
  return new Int32Array(length).map((_, i) => i);
}

export function maskOf(items) {
  const mask = new Uint8Array(names.length);
  for (const item of items) mask[item] = 1;
  return mask;
}

const packed = JSON.parse(byId("data").textContent);
// `groupOf` gives each item's position in `groupNames`, or -1. Both are empty if the model has no groups.
export const { names, labels, itemCounts, groupNames, groupOf, transactions, noun, minCount } = packed;
export const needsQuotes = new RegExp(packed.needsQuotes);

/** One step of FNV-1a. */
const mixed = (hash, value) => Math.imul(hash ^ value, 0x01000193) >>> 0;
const nameHashes = (seed) => names.map((name) => [...name].reduce((hash, c) => mixed(hash, c.codePointAt(0)), seed));
// Two hashes of 32 bits, since a page can hold enough rules for one to collide.
const HASHES = [0x811c9dc5, 0x9e3779b9].map(nameHashes);

/** Sets of item numbers, end to end. A mask is an array with a 1 for each of some items. */
class Itemsets {
  constructor(columns, name) {
    this.sizes = columns[`${name}Sizes`];
    this.offsets = offsetsOf(this.sizes);
    this.items = columns[`${name}Items`];
  }

  at(set) {
    return Array.from(this.items.subarray(this.offsets[set], this.offsets[set + 1]));
  }

  countIn(set, mask) {
    let count = 0;
    for (let i = this.offsets[set]; i < this.offsets[set + 1]; i++) count += mask[this.items[i]];
    return count;
  }

  isWithin(set, mask) {
    return this.countIn(set, mask) === this.sizes[set];
  }

  some(set, test) {
    for (let i = this.offsets[set]; i < this.offsets[set + 1]; i++) if (test(this.items[i])) return true;
    return false;
  }

  /** Dictionary order, given an order of the items. They are numbered in that of their labels. */
  compare(a, b, order = (one, other) => one - other) {
    const { offsets, items } = this;
    let [i, j] = [offsets[a], offsets[b]];
    for (; i < offsets[a + 1] && j < offsets[b + 1]; i++, j++) {
      if (items[i] !== items[j]) return order(items[i], items[j]);
    }
    return offsets[a + 1] - i - (offsets[b + 1] - j);
  }

  hash(set, hashes, seed) {
    let hash = mixed(seed, this.sizes[set]);
    for (let i = this.offsets[set]; i < this.offsets[set + 1]; i++) hash = mixed(hash, hashes[this.items[i]]);
    return hash;
  }
}

/** Rules or concepts. A key comes from the names alone, so a link still works when the page is written anew. */
class Keyed {
  constructor(columns, ...sides) {
    this.length = columns.count.length;
    this.count = columns.count;
    this.sides = sides.map((side) => new Itemsets(columns, side));
  }

  hash(i, hashes) {
    return this.sides.reduce((hash, side) => side.hash(i, hashes, hash), 1);
  }

  keyOf(i) {
    return HASHES.map((hashes) => this.hash(i, hashes).toString(36)).join("-");
  }

  /** The position of a key, or -1. */
  find(key) {
    const first = parseInt(key, 36);
    return key ? this.count.findIndex((_, i) => this.hash(i, HASHES[0]) === first && this.keyOf(i) === key) : -1;
  }
}

/** The best come first. Findings are held in each direction, and `itemset` is equal for those of the same items. */
class RuleList extends Keyed {
  constructor(facts, columns) {
    super(columns, "antecedent", "consequent");
    [this.antecedent, this.consequent] = this.sides;
    Object.assign(this, facts, columns);
    const { count, leftCount, rightCount } = columns;
    const each = (formula) => new Float64Array(this.length).map((_, i) => formula(i));
    this.support = each((i) => count[i] / transactions);
    this.confidence = each((i) => count[i] / leftCount[i]);
    this.lift = each((i) => (transactions * count[i]) / (leftCount[i] * rightCount[i]));
  }

  /** The position of the rule with just these two sides, or -1. */
  withSides(...wanted) {
    const masks = wanted.map(maskOf);
    const isEqual = (rule) => (side, i) => side.sizes[rule] === wanted[i].length && side.isWithin(rule, masks[i]);
    return this.count.findIndex((_, rule) => this.sides.every(isEqual(rule)));
  }

  itemsOf(rule) {
    return [...this.antecedent.at(rule), ...this.consequent.at(rule)];
  }
}

/** Concepts come by falling count. The totals also count the generators and children left off the page. */
class Concepts extends Keyed {
  constructor(columns) {
    super(columns, "intent");
    [this.items] = this.sides;
    this.generators = new Itemsets(columns, "generator");
    this.firstGenerator = offsetsOf(columns.generatorsHeld);
    this.parents = new Itemsets(columns, "parent");
    this.generatorTotal = columns.generatorTotal;
    this.childTotal = columns.childTotal;
  }
}

export const concepts = new Concepts(await unpacked(packed.concepts));
/** No itemset outside these concepts has a higher count. */
export const { highestCountLeftOut } = packed;
/** The commonest `items`, and a `count` for each with every one before it. */
export const pairs = await unpacked(packed.pairs);
/** Only a formal context has them. */
export const objects = { names: packed.objectNames, items: new Itemsets(await unpacked(packed.objects), "object") };
/** The findings, the rules of the basis, or both. The first is the one that the page opens with. */
export const lists = await Promise.all(
  packed.lists.map(async ({ columns, ...facts }) => new RuleList(facts, await unpacked(columns))),
);
