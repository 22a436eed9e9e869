// Which rules pass the reader's choices, and in what order. The choices have the names of the command's options.
import { groupNames, groupOf, maskOf, names, range } from "./data.js";
import { termsOf } from "./names.js";

/** Each makes a test of a rule from a mask of items. */
const ITEM_FILTERS = {
  has: (list, mask) => (rule) => list.antecedent.countIn(rule, mask) || list.consequent.countIn(rule, mask),
  "antecedent-has": (list, mask) => (rule) => list.antecedent.countIn(rule, mask),
  "consequent-has": (list, mask) => (rule) => list.consequent.countIn(rule, mask),
  lacks: (list, mask) => (rule) => !list.antecedent.countIn(rule, mask) && !list.consequent.countIn(rule, mask),
};

const BOUNDS = {
  "max-antecedent": (list, bound) => (rule) => list.antecedent.sizes[rule] <= bound,
  "max-consequent": (list, bound) => (rule) => list.consequent.sizes[rule] <= bound,
  "min-count": (list, bound) => (rule) => list.count[rule] >= bound,
  // A rule whose left side never occurs has no confidence to show, but holds in logic, as in the command.
  "min-confidence": (list, bound) => (rule) => !(list.confidence[rule] < bound),
  "min-lift": (list, bound) => (rule) => list.lift[rule] >= bound,
};

/** A comma stands between thousands, as in 1,000, or else before decimals, as in 1,5. */
function numberOf(text) {
  const isGrouped = /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text);
  return /^[\d.,]+$/.test(text) ? Number(text.replaceAll(",", isGrouped ? "" : ".")) : NaN;
}

/** As in the command, 0.3 is 30%. So is 30, which can mean nothing else. */
function shareOf(text) {
  const value = numberOf(text.replace(/%$/, ""));
  // Rounding takes off the error of the division, so that 7 of 100 reach 7%.
  const share = text.endsWith("%") || value > 1 ? Number((value / 100).toPrecision(15)) : value;
  return share <= 1 ? share : NaN;
}

/** What was typed for a bound, or NaN if that is no number. */
export function boundOf(name, typed = "") {
  return (name === "min-confidence" ? shareOf : numberOf)(typed.replace(/\s/g, ""));
}

function maskOfGroup(name) {
  const group = groupNames.indexOf(name);
  return Uint8Array.from(groupOf, (each) => group >= 0 && each === group);
}

/** An item without a group shares none. */
function sharesAGroup({ antecedent, consequent }, rule) {
  const isOnTheRight = (group) => group >= 0 && consequent.some(rule, (item) => groupOf[item] === group);
  return antecedent.some(rule, (item) => isOnTheRight(groupOf[item]));
}

const GROUP_FILTERS = {
  "has-group": (list, name) => ITEM_FILTERS.has(list, maskOfGroup(name)),
  "lacks-group": (list, name) => ITEM_FILTERS.lacks(list, maskOfGroup(name)),
  "across-groups": (list) => (rule) => !sharesAGroup(list, rule),
};
const groupFilters = groupNames.length ? GROUP_FILTERS : {};

export const FILTERS = Object.keys({ ...ITEM_FILTERS, ...BOUNDS, ...groupFilters }).concat("no-variants");

/** The rules that pass, best first. */
export function passing(list, choices) {
  const onItems = Object.entries(ITEM_FILTERS).flatMap(([name, test]) =>
    termsOf(choices[name]).map(({ items }) => test(list, maskOf(items))),
  );
  const onBounds = Object.entries(BOUNDS)
    .filter(([name]) => !Number.isNaN(boundOf(name, choices[name])))
    .map(([name, test]) => test(list, boundOf(name, choices[name])));
  const onGroups = Object.entries(groupFilters)
    .filter(([name]) => choices[name])
    .map(([name, test]) => test(list, choices[name]));
  const onProducts = choices["no-variants"] && list.areVariants ? [(rule) => !list.areVariants[rule]] : [];
  const rules = [...onBounds, ...onItems, ...onGroups, ...onProducts].reduce(kept, range(list.length));
  return list.itemset ? oneDirectionEach(list, rules) : rules;
}

/** A mask of the items that the filters ask for. */
export function askedFor(choices) {
  const terms = ["has", "antecedent-has", "consequent-has"].flatMap((name) => termsOf(choices[name]));
  return maskOf(terms.flatMap(({ items }) => items));
}

/** A loop, as it is several times faster than a typed array's own filter. */
function kept(rules, test) {
  const passed = new Int32Array(rules.length);
  let n = 0;
  for (let i = 0; i < rules.length; i++) if (test(rules[i])) passed[n++] = rules[i];
  return passed.subarray(0, n);
}

/** Of the findings about the same items, the most confident. Ties go as in the library. */
function oneDirectionEach(list, rules) {
  const best = new Int32Array(list.length).fill(-1);
  const beats = (a, b) => (list.confidence[b] - list.confidence[a] || list.consequent.compare(b, a)) < 0;
  for (const rule of rules) {
    const rival = best[list.itemset[rule]];
    if (rival < 0 || beats(rule, rival)) best[list.itemset[rule]] = rule;
  }
  return kept(rules, (rule) => best[list.itemset[rule]] === rule);
}

/** The alphabetical order of the names that are shown, with 2 before 10. */
function byNames({ antecedent, consequent }) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const ranks = new Int32Array(names.length);
  range(names.length).sort((a, b) => compare(names[a], names[b])).forEach((item, rank) => (ranks[item] = rank));
  const order = (one, other) => ranks[one] - ranks[other];
  return (a, b) => antecedent.compare(a, b, order) || consequent.compare(a, b, order);
}

/** Ties go to the better rule, and undefined values come last. */
export function sorted(list, rules, column, isAscending) {
  const [values, sign] = [list[column], isAscending ? 1 : -1];
  const compare = values ? (a, b) => values[a] - values[b] : byNames(list);
  const isUndefined = (rule) => Number.isNaN(values?.[rule]);
  return rules.toSorted((a, b) => isUndefined(a) - isUndefined(b) || sign * compare(a, b) || a - b);
}
