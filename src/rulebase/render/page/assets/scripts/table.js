// The table of rules: one page of rows at a time, of which one may be open.
import { go, state } from "./address.js";
import { chartOf } from "./chart.js";
import { button, byId, element, note, reveal } from "./dom.js";
import { conceptWithAll } from "./lattice.js";
import { stepTo } from "./walk.js";
import { FIGURES, markedItemset, number, ruleSentence, ruleView, whyNoConcept } from "./wording.js";

const [PAGE, MOST_PRINTED, MOST_PRINTED_ITEMS] = [20, 1000, 100];
const headingOf = (column) => column[0].toUpperCase() + column.slice(1);

export function figuresOf(list) {
  return Object.keys(FIGURES).filter((column) => list[column]);
}

/** The column that the address sorts by, if the list has it. */
export function sortOf(list) {
  return ["rule", ...figuresOf(list)].find((column) => column === state.sort);
}

/** For paper, where the headings do not show it. */
export function orderText(list) {
  if (!sortOf(list)) return list.interest ? "Sorted by interest, descending." : "The strongest evidence comes first.";
  return `Sorted by ${state.sort}, ${state.order === "ascending" ? "ascending" : "descending"}.`;
}

export function scrollToTable() {
  if (byId("matches").getBoundingClientRect().top < 0) byId("matches").scrollIntoView();
}

export class Table {
  constructor() {
    byId("previous").onclick = (event) => this.turn(-1, event);
    byId("next").onclick = (event) => this.turn(1, event);
    addEventListener("beforeprint", () => this.showForPrint());
    addEventListener("afterprint", () => this.draw());
  }

  show({ list, rules, open, asked }) {
    Object.assign(this, { list, rules, open, asked });
    this.draw();
  }

  /** An open rule decides the page. */
  draw() {
    const { list, rules, open } = this;
    const page = open < 0 ? (parseInt(state.page) || 1) - 1 : Math.floor(rules.indexOf(open) / PAGE);
    this.page = Math.max(0, Math.min(page, Math.ceil(rules.length / PAGE) - 1));
    const [start, stop] = [this.page * PAGE, Math.min((this.page + 1) * PAGE, rules.length)];
    byId("table").tHead.rows[0].replaceChildren(...["rule", ...figuresOf(list)].map(this.header, this));
    for (const term of document.querySelectorAll("#glossary [data-column]")) term.hidden = !list[term.dataset.column];
    const rows = (rule) => (rule === open ? [this.row(rule), this.details(rule)] : [this.row(rule)]);
    byId("table").tBodies[0].replaceChildren(...[...rules.subarray(start, stop)].flatMap(rows));
    byId("position").textContent = rules.length
      ? `${number(start + 1)}–${number(stop)} of ${number(rules.length)}`
      : "Nothing in this list passes the filters.";
    // A button that is really disabled would lose the focus.
    byId("previous").setAttribute("aria-disabled", start === 0);
    byId("next").setAttribute("aria-disabled", stop === rules.length);
  }

  showForPrint() {
    // Chromium repeats the headings on each sheet only if they hold no buttons.
    for (const heading of byId("table").tHead.rows[0].cells) heading.replaceChildren(heading.textContent);
    const rows = Array.from(this.rules.subarray(0, MOST_PRINTED), (rule) => this.row(rule, MOST_PRINTED_ITEMS));
    byId("table").tBodies[0].replaceChildren(...rows);
    const part = `These are the first ${number(rows.length)} of ${number(this.rules.length)}.`;
    byId("position").textContent = rows.length < this.rules.length ? part : "";
  }

  /** A click leads on to the first row. A key, whose event has no `detail`, stays with its button. */
  turn(step, { detail, target }) {
    const page = this.page + step;
    if (page < 0 || page * PAGE >= this.rules.length) return;
    go({ page: page + 1, rule: "", at: "rules" });
    if (detail) scrollToTable();
    else reveal(target);
  }

  /** A heading sorts one way, then the other, and then gives back the best first. */
  header(column) {
    const orders = column === "rule" ? ["ascending", "descending"] : ["descending", "ascending"];
    const now = sortOf(this.list) === column ? orders.find((order) => order === state.order) ?? "descending" : null;
    const order = orders[orders.indexOf(now) + 1];
    const sort = button(() => go({ sort: order && column, order, page: "", rule: "", at: "rules" }), headingOf(column));
    sort.id = `sort-${column}`;
    return element("th", { scope: "col", ...(now && { "aria-sort": now }) }, sort);
  }

  row(rule, mostItems) {
    const isOpen = rule === this.open;
    const toggle = (event) => {
      if (event.target !== opener && !getSelection().isCollapsed) return; // The reader is selecting text.
      go({ rule: isOpen ? "" : this.list.keyOf(rule), page: this.page && this.page + 1, at: "rules" });
    };
    const about = { "aria-label": "Details", "aria-describedby": `text-${rule}`, "aria-expanded": isOpen };
    const opener = element("button", { type: "button", id: `rule-${rule}`, class: "opener", ...about });
    const text = ruleView(this.list, rule, (items) => markedItemset(items, this.asked, mostItems));
    text.id = `text-${rule}`;
    const cells = figuresOf(this.list).map((column) =>
      element("td", { "data-label": headingOf(column) }, FIGURES[column](this.list[column][rule])),
    );
    const first = element("td", {}, element("div", {}, opener, text));
    return element("tr", { onclick: toggle, class: isOpen ? "open" : "" }, first, cells);
  }

  details(rule) {
    const concept = conceptWithAll(this.list.itemsOf(rule));
    const onward =
      concept < 0
        ? note(whyNoConcept({ least: this.list.count[rule] }))
        : button(() => stepTo(concept), "See it in the lattice");
    const contents = [element("p", {}, ruleSentence(this.list, rule)), chartOf(this.list, rule), onward];
    const colspan = 1 + figuresOf(this.list).length;
    return element("tr", { id: "details", class: "open" }, element("td", { colspan }, contents));
  }
}
