// The form above the table, and which rules pass it.
import { rules } from "data.js";
import { button, byId } from "dom.js";
import { closestFirst, groupOf, groupsNamed } from "items.js";
import { itemName } from "wording.js";

const SUGGESTIONS = 6;

export class Filters {
  constructor(onChange) {
    this.form = byId("filters");
    this.fields = this.form.elements;
    this.pinned = new Set();
    this.onChange = onChange;
    this.form.oninput = () => this.changed();
    this.form.onsubmit = (event) => event.preventDefault();
    byId("clear").onclick = () => this.clear();
  }

  clear() {
    this.form.reset();
    this.pinned.clear();
    this.changed();
  }

  /** A pinned item is required exactly, where a search takes any name that contains the text. */
  togglePin(item) {
    if (!this.pinned.delete(item)) this.pinned.add(item);
    this.changed();
  }

  /** Those of the rules that pass, in the same order. */
  applyTo(ordered) {
    const tests = [...this.measureTests(), ...this.itemTests()];
    return tests.reduce(passing, ordered);
  }

  measureTests() {
    const { count, confidence, lift, size } = this.fields;
    // Moving the decimal point in the text keeps the bound exact, where dividing by 100 may not.
    const share = Number(`${confidence.valueAsNumber}e-2`);
    const tests = [
      [count.valueAsNumber, (bound) => (rule) => rules.count[rule] >= bound],
      [share, (bound) => (rule) => rules.confidence[rule] >= bound],
      [lift.valueAsNumber, (bound) => (rule) => rules.lift[rule] >= bound],
      [size.valueAsNumber, (bound) => (rule) => rules.antecedent.size(rule) + rules.consequent.size(rule) <= bound],
    ];
    return tests.filter(([bound]) => !Number.isNaN(bound)).map(([bound, test]) => test(bound));
  }

  itemTests() {
    const { search, side, without } = this.fields;
    const required = [...groupsNamed(search.value), ...[...this.pinned].map((item) => groupOf([item]))];
    const chosenSide = rules[side.value];
    const inEither = (rule, group) => rules.antecedent.countIn(rule, group) || rules.consequent.countIn(rule, group);
    const has = chosenSide ? (rule, group) => chosenSide.countIn(rule, group) : inEither;
    return [
      ...required.map((group) => (rule) => has(rule, group)),
      ...groupsNamed(without.value).map((group) => (rule) => !inEither(rule, group)),
    ];
  }

  changed() {
    byId("pins").replaceChildren(
      ...[...this.pinned].map((item) => button(() => this.togglePin(item), itemName(item), " ×")),
    );
    const last = groupsNamed(this.fields.search.value).at(-1);
    const matches = last ? closestFirst(last).slice(0, SUGGESTIONS) : [];
    const choices = matches.map((item) => button(() => this.choose(item), itemName(item)));
    byId("suggestions").replaceChildren(...(choices.length > 1 ? ["Just one item: ", ...choices] : []));
    this.onChange();
  }

  /** Replace the last part of the search with exactly this item. */
  choose(item) {
    const { search } = this.fields;
    search.value = groupsNamed(search.value).length > 1 ? search.value.replace(/,[^,]+[,\s]*$/, "") : "";
    this.pinned.add(item);
    this.changed();
  }
}

/** A loop, as it is several times faster than a typed array's own filter. */
function passing(ordered, test) {
  const kept = new Int32Array(ordered.length);
  let n = 0;
  for (let i = 0; i < ordered.length; i++) if (test(ordered[i])) kept[n++] = ordered[i];
  return kept.subarray(0, n);
}
