// The table of rules: its order, and one page of rows at a time.
import { range, rules } from "data.js";
import { byId, element } from "dom.js";
import { number, percent, ratio, ruleView } from "wording.js";

const PAGE = 20;
const COLUMNS = [
  ["Count", (rule) => number(rules.count[rule])],
  ["Support", (rule) => percent(rules.support[rule])],
  ["Confidence", (rule) => percent(rules.confidence[rule])],
  ["Lift", (rule) => ratio(rules.lift[rule])],
  ["Interest", (rule) => rules.interest[rule].toFixed(1)],
];

/** Items are numbered in the order of their labels. */
function compareSets({ offsets, items }, a, b) {
  let [i, j] = [offsets[a], offsets[b]];
  for (; i < offsets[a + 1] && j < offsets[b + 1]; i++, j++) if (items[i] !== items[j]) return items[i] - items[j];
  return offsets[a + 1] - i - (offsets[b + 1] - j);
}

/** Ties go to the rule with more interest, and undefined values come last. */
function sortedBy(key, ascending) {
  const [values, sign] = [rules[key], ascending ? 1 : -1];
  const compare = values
    ? (a, b) => Number.isNaN(values[a]) - Number.isNaN(values[b]) || sign * (values[a] - values[b])
    : (a, b) => sign * (compareSets(rules.antecedent, a, b) || compareSets(rules.consequent, a, b));
  return range(rules.length).sort((a, b) => compare(a, b) || a - b);
}

export class Table {
  constructor(onSort, onSelect) {
    this.onSelect = onSelect;
    this.order = range(rules.length);
    this.headers = [...byId("table").tHead.rows[0].cells];
    this.headers.at(-1).setAttribute("aria-sort", "descending");
    for (const header of this.headers) {
      header.onclick = () => {
        this.sortOn(header);
        onSort();
      };
    }
    byId("previous").onclick = () => this.turnTo(this.start - PAGE);
    byId("next").onclick = () => this.turnTo(this.start + PAGE);
  }

  sortOn(header) {
    const [key, was] = [header.dataset.sort, header.getAttribute("aria-sort")];
    const ascending = was ? was === "descending" : key === "name";
    for (const other of this.headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    this.order = sortedBy(key, ascending);
  }

  show(shown) {
    this.shown = shown;
    this.turnTo(0);
  }

  /** Mark a rule, or none, and turn to its page if it passes the filters. */
  select(rule) {
    const position = this.shown.indexOf(rule);
    this.selected = rule;
    if (position >= 0 && position - (position % PAGE) !== this.start) this.turnTo(position - (position % PAGE));
    this.markSelected();
  }

  turnTo(start) {
    const [total, stop] = [this.shown.length, Math.min(start + PAGE, this.shown.length)];
    this.start = start;
    byId("table").tBodies[0].replaceChildren(...Array.from(this.shown.subarray(start, stop), this.row, this));
    byId("position").textContent = total
      ? `${number(start + 1)}–${number(stop)} of ${number(total)}`
      : "No rule passes the filters.";
    byId("previous").disabled = start === 0;
    byId("next").disabled = stop === total;
    this.markSelected();
  }

  markSelected() {
    for (const row of byId("table").tBodies[0].rows) {
      row.setAttribute("aria-current", this.shown[this.start + row.sectionRowIndex] === this.selected);
    }
  }

  row(rule) {
    const onclick = () => this.onSelect(rule);
    const onkeydown = (event) => event.key === "Enter" && onclick();
    const row = element("tr", { tabIndex: 0, onclick, onkeydown }, element("td", {}, ruleView(rule)));
    for (const [label, text] of COLUMNS) row.appendChild(element("td", {}, text(rule))).dataset.label = label;
    return row;
  }
}
