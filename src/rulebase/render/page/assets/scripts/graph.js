// The graph of items as an arc diagram. Each name has lines of its own, so none overlap at any width.
import { names } from "./data.js";
import { byId, element, shape } from "./dom.js";
import { RulePlot } from "./plot.js";

const [MOST_NAMES, MOST_LINKS, MOST_RULES] = [14, 22, 200];
// In pixels. An arc takes the whole width only if it spans at least so much.
const [FULL_SPAN, DOTS_AT] = [100, 8];

/** Pairs of items from opposite sides of the first rules, each with the first rule that has it. Asked items lead. */
function linksOf({ list, rules, asked }) {
  const [links, items] = [new Map(), new Set()];
  const firstOf = (side, rule) => side.at(rule).sort((a, b) => asked[b] - asked[a]).slice(0, MOST_NAMES);
  for (const rule of rules.subarray(0, MOST_RULES)) {
    const targets = firstOf(list.consequent, rule);
    for (const from of firstOf(list.antecedent, rule)) {
      for (const to of targets) {
        const key = Math.min(from, to) * names.length + Math.max(from, to);
        if (links.has(key) || items.size + !items.has(from) + !items.has(to) > MOST_NAMES) continue;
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
  constructor(onPick, onItem) {
    super("graph", onPick);
    this.onItem = onItem;
  }

  show(view) {
    this.links = linksOf(view);
    this.items = itemOrder(this.links);
    byId("graph-items").replaceChildren(...this.items.map((item) => this.label(item, view.asked[item] === 1)));
    byId("graph-figure").hidden = !this.links.length;
    super.show(view);
  }

  label(item, isAsked) {
    const attributes = { type: "button", id: `name-${item}`, "aria-pressed": isAsked };
    return element("button", { ...attributes, onclick: () => this.onItem(item) }, element("bdi", {}, names[item]));
  }

  draw(width) {
    const { top, height } = byId("graph-items").getBoundingClientRect();
    const yOf = (item) => {
      const label = byId(`name-${item}`).getBoundingClientRect();
      return label.top + label.height / 2 - top;
    };
    const spanOf = ({ from, to }) => Math.abs(yOf(from) - yOf(to));
    const longest = Math.max(FULL_SPAN, ...this.links.map(spanOf));
    const highestCount = Math.max(1, ...this.links.map(({ rule }) => this.list.count[rule]));
    const [marks, arcs] = [[], []];
    for (const link of this.links) {
      const [start, end, band] = [yOf(link.from), yOf(link.to), this.bands.classOf(link.rule)];
      const reach = (width - 3 * DOTS_AT) * (spanOf(link) / longest) ** 0.8;
      // A cubic curve gets three quarters of the way to its control points.
      const [x, y, bend, down] = [DOTS_AT + reach, (start + end) / 2, DOTS_AT + reach / 0.75, Math.sign(end - start)];
      const curve = `M${DOTS_AT} ${start}C${bend} ${start} ${bend} ${end} ${DOTS_AT} ${end}`;
      const thickness = 1 + (3 * this.list.count[link.rule]) / highestCount;
      marks.push({ x, y, rule: link.rule });
      arcs.unshift(
        shape("path", { class: `arc ${band}`, d: curve, "stroke-width": thickness }),
        shape("path", { class: `mark ${band}`, d: `M${x - 6} ${y - 5 * down}h12l-6 ${10 * down}z` }),
      );
    }
    const dots = this.items.map((item) => shape("circle", { class: "dot", cx: DOTS_AT, cy: yOf(item), r: 4 }));
    return { height, shapes: [...arcs, ...dots], marks };
  }
}
