// Ties the filters, the table and both plots together.
import { showLegend } from "colours.js";
import { rules } from "data.js";
import { button, byId, element, note } from "dom.js";
import { Filters } from "filters.js";
import { Graph } from "graph.js";
import { conceptOfRule } from "lattice.js";
import { Scatter } from "scatter.js";
import { Table } from "table.js";
import { counted, number, ruleSentence, ruleView } from "wording.js";

export class Explorer {
  constructor(onConcept) {
    const [refresh, select] = [() => this.refresh(), (rule) => this.select(rule)];
    this.onConcept = onConcept;
    this.filters = new Filters(refresh);
    this.table = new Table(refresh, select);
    this.scatter = new Scatter(select);
    this.graph = new Graph(select, (item) => this.filters.togglePin(item));
    addEventListener("keydown", (event) => event.key === "Escape" && select(null));
  }

  start() {
    showLegend();
    this.refresh();
    return Promise.all([this.scatter.mount(), this.graph.mount()]);
  }

  refresh() {
    const shown = this.filters.applyTo(this.table.order);
    const part = shown.length < rules.length ? `${number(shown.length)} of ` : "";
    byId("matches").textContent = part + counted(rules.length, "rule");
    for (const view of [this.table, this.scatter, this.graph]) view.show(shown);
    this.select(null);
  }

  select(rule) {
    this.table.select(rule);
    this.scatter.select(rule);
    byId("selected").hidden = rule === null;
    if (rule !== null) byId("selected").replaceChildren(...this.details(rule));
  }

  details(rule) {
    const concept = conceptOfRule(rule);
    const toLattice = () => {
      this.select(null);
      this.onConcept(concept);
    };
    const actions = concept < 0 ? [] : [button(toLattice, "See its concept")];
    return [
      element("p", {}, ruleView(rule, Infinity)),
      note(ruleSentence(rule)),
      element("p", {}, ...actions, button(() => this.select(null), "Close")),
    ];
  }
}
