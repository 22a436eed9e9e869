// The graph of items as an arc diagram. Each name has a line of its own, so none overlap at any width.
import { colourOf } from "colours.js";
import { names, rules } from "data.js";
import { button, byId } from "dom.js";
import { RulePlot, field } from "plot.js";
import { counted, itemName } from "wording.js";

const [MOST_ITEMS, MOST_LINKS, MOST_RULES] = [16, 24, 200];
const LINE_HEIGHT = 24;
const HOW_TO_READ =
  "An arc runs from an item on a rule's left to one on its right, coloured by lift and thicker for a higher count. " +
  "Click a name to filter, or an arrow for its rule.";

/** Pairs of items from opposite sides of the first rules, each with the first rule that has it. */
function linksOf(shown) {
  const [links, items] = [new Map(), new Set()];
  for (const rule of shown.subarray(0, MOST_RULES)) {
    for (const from of rules.antecedent.at(rule)) {
      for (const to of rules.consequent.at(rule)) {
        const key = Math.min(from, to) * names.length + Math.max(from, to);
        if (links.has(key) || items.size + !items.has(from) + !items.has(to) > MOST_ITEMS) continue;
        links.set(key, { from, to, rule });
        items.add(from).add(to);
        if (links.size === MOST_LINKS) return [...links.values()];
      }
    }
  }
  return [...links.values()];
}

/** Depth first, which keeps linked items together. */
function itemOrder(links) {
  const order = new Set();
  const visit = (item) => {
    if (order.has(item)) return;
    order.add(item);
    for (const { from, to } of links) if (from === item || to === item) visit(from === item ? to : from);
  };
  for (const { from } of links) visit(from);
  return [...order];
}

export class Graph extends RulePlot {
  constructor(onSelect, onItem) {
    const bare = { x_axis_type: null, y_axis_type: null, min_border: 0, x_range: [-0.04, 1.06], y_range: [1, 0] };
    const columns = ["from", "to", "bend", "colour", "width", "angle"];
    super("graph", { ...bare, height: LINE_HEIGHT }, columns, onSelect);
    this.onItem = onItem;
    this.dots = new Bokeh.ColumnDataSource({ data: { y: [] } });
    const [from, to, bend, color, source] = [field("from"), field("to"), field("bend"), field("colour"), this.marks];
    const curve = { x0: 0, y0: from, cx0: bend, cy0: from, cx1: bend, cy1: to, x1: 0, y1: to };
    this.figure.bezier({ ...curve, source, line_color: color, line_width: field("width"), line_alpha: 0.7 });
    const arrow = { marker: "triangle", size: 10, angle: field("angle") };
    this.figure.scatter({ x: field("x"), y: field("y"), source, color, ...arrow });
    this.figure.scatter({ x: 0, y: field("y"), source: this.dots, size: 8, color: "#1c2430" });
  }

  show(shown) {
    const links = linksOf(shown).reverse();
    const items = itemOrder(links.toReversed());
    const lines = Math.max(items.length, 1);
    this.figure.height = lines * LINE_HEIGHT;
    this.figure.y_range.setv({ start: lines - 0.5, end: -0.5 });
    this.dots.data = { y: [...items.keys()] };
    this.marks.data = this.arcs(links, items);
    byId("graph-items").replaceChildren(...items.map(this.label, this));
    byId("graph-note").textContent = links.length
      ? `${counted(links.length, "link")} from the first rules in the table. ${HOW_TO_READ}`
      : "No items are linked.";
  }

  arcs(links, items) {
    const from = links.map((link) => items.indexOf(link.from));
    const to = links.map((link) => items.indexOf(link.to));
    const spans = links.map((_, i) => Math.abs(from[i] - to[i]));
    const reach = spans.map((span) => (span / Math.max(...spans, 4)) ** 0.8);
    const highestCount = Math.max(1, ...links.map(({ rule }) => rules.count[rule]));
    return {
      from,
      to,
      rule: links.map(({ rule }) => rule),
      x: reach,
      y: links.map((_, i) => (from[i] + to[i]) / 2),
      // A cubic curve gets three quarters of the way to its control points.
      bend: reach.map((x) => x / 0.75),
      angle: links.map((_, i) => (to[i] < from[i] ? 0 : Math.PI)),
      colour: links.map(({ rule }) => colourOf(rule)),
      width: links.map(({ rule }) => 1 + (3 * rules.count[rule]) / highestCount),
    };
  }

  label(item) {
    const label = button(() => this.onItem(item), itemName(item));
    return Object.assign(label, { title: names[item], style: `height: ${LINE_HEIGHT}px` });
  }
}
