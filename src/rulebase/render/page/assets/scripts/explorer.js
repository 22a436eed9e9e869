// Ties the filters, the table and both plots to the address.
import { follow, go, revealPlace, state } from "./address.js";
import { showAskedRule } from "./asked.js";
import { choiceIn, criterionOf, showChoice } from "./box.js";
import { LiftBands } from "./colours.js";
import { lists, names } from "./data.js";
import { byId, ignoreDoubleClick } from "./dom.js";
import { download } from "./download.js";
import { FILTERS, askedFor, boundOf, passing, sorted } from "./filters.js";
import { Graph } from "./graph.js";
import { termsOf, typedFor } from "./names.js";
import { Scatter } from "./scatter.js";
import { Table, orderText, scrollToTable, sortOf } from "./table.js";
import { counted, number } from "./wording.js";

export const FROM_THE_START = { page: "", rule: "", at: "rules" };
export const NO_FILTERS = Object.fromEntries(FILTERS.map((name) => [name, ""]));

/** Whether rules that the page does not hold could pass the filters. */
function mayLackSome(list) {
  return list.isPart && !(boundOf("max-antecedent", state["max-antecedent"]) <= (list.wholeUpTo ?? -1));
}

/** Open a rule in the table, and take the reader there. Filters that would hide it are dropped. */
export function openRule(list, rule) {
  const filters = passing(list, state).includes(rule) ? {} : NO_FILTERS;
  go({ ...filters, list: list.name, rule: list.keyOf(rule), at: "rules" });
  revealPlace();
  ignoreDoubleClick();
}

/** A name in the graph comes from a rule that passes, so asking for it on either side leaves that rule. */
function toggleItem(item) {
  const texts = termsOf(state.has).map(({ text }) => text);
  const others = texts.filter((text) => text !== names[item]);
  go({ ...FROM_THE_START, has: typedFor(others.length < texts.length ? others : [...texts, names[item]]) });
  scrollToTable();
  ignoreDoubleClick();
}

export class Explorer {
  constructor() {
    const pick = (rule) => openRule(this.list, rule);
    this.views = [new Table(), new Scatter("scatter", pick), new Graph(pick, toggleItem)];
    this.bands = new Map(lists.map((list) => [list, new LiftBands(list)]));
    this.totals = new Map(lists.map((list) => [list, passing(list, {}).length]));
    byId("filters").oninput = ({ target }) => go({ ...FROM_THE_START, [target.id]: choiceIn(target) }, target);
    byId("filters").onsubmit = (event) => event.preventDefault();
    byId("clear").onclick = () => go({ ...FROM_THE_START, ...NO_FILTERS });
    byId("download").onclick = () => download(this.list, this.rules, this.shortfalls());
    byId("print").onclick = () => print();
    for (const { name } of lists) byId(`list-${name}`).onchange = () => go({ ...FROM_THE_START, list: name });
    follow("rules", () => this.show(), () => this.open >= 0 && byId(`rule-${this.open}`));
  }

  shortfalls() {
    const isFiltered = this.rules.length < this.totals.get(this.list);
    return [isFiltered && "filtered", mayLackSome(this.list) && "incomplete"].filter(Boolean);
  }

  show() {
    const choices = JSON.stringify([...FILTERS, "list", "sort", "order"].map((name) => state[name]));
    if (choices !== this.choices) this.choose();
    this.choices = choices;
    const { list, rules, asked } = this;
    const linked = list.find(state.rule);
    this.open = rules.includes(linked) ? linked : -1;
    byId("lost-rule").hidden = !state.rule || this.open >= 0;
    for (const view of this.views) view.show({ list, rules, asked, open: this.open, bands: this.bands.get(list) });
  }

  choose() {
    this.list = lists.find(({ name }) => name === state.list) ?? lists[0];
    this.asked = askedFor(state);
    for (const list of lists) {
      const [rules, column] = [passing(list, state), sortOf(list)];
      byId(`list-${list.name}`).checked = list === this.list;
      byId(`size-${list.name}`).textContent = number(rules.length) + (mayLackSome(list) ? "+" : "");
      byId(`about-${list.name}`).hidden = list !== this.list;
      if (list === this.list) this.rules = column ? sorted(list, rules, column, state.order === "ascending") : rules;
    }
    const total = this.totals.get(this.list);
    const part = this.rules.length < total ? `${number(this.rules.length)} of ` : "";
    byId("matches").textContent = part + counted(total, this.list.unit) + (this.list.isPart ? " on this page" : "");
    byId("download").disabled = !this.rules.length;
    byId("download").textContent = mayLackSome(this.list) ? "Download this part as CSV" : "Download CSV";
    byId("legend").replaceChildren(...this.bands.get(this.list).legend());
    showAskedRule(this.list, this.rules, state);
    byId("no-variants").parentNode.hidden = !this.list.areVariants;
    const boxes = FILTERS.map(byId).filter((box) => !box.parentNode.hidden);
    for (const box of boxes) showChoice(box, state[box.id]);
    byId("criteria").textContent = [...boxes.flatMap(criterionOf), orderText(this.list)].join(" ");
  }
}
