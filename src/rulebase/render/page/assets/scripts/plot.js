// What both plots share: a Bokeh figure whose marks are rules to point at and click.
import { byId, element, note } from "dom.js";
import { ruleSentence, ruleView } from "wording.js";

// In pixels: wide enough for a finger.
const REACH = 14;

export const field = (name) => ({ field: name });

export class RulePlot {
  /** `marks` has the columns x, y and rule, and any others that the caller's glyphs need. */
  constructor(id, options, columns, onSelect) {
    this.host = byId(id);
    const plain = { name: id, tools: [], toolbar_location: null, outline_line_color: null };
    this.figure = Bokeh.Plotting.figure({ ...plain, sizing_mode: "stretch_width", ...options });
    const data = Object.fromEntries(["x", "y", "rule", ...columns].map((name) => [name, []]));
    this.marks = new Bokeh.ColumnDataSource({ data });
    this.figure.on_event("tap", (event) => onSelect(this.ruleNear(event)));
    this.figure.on_event("mousemove", (event) => this.explain(this.ruleNear(event), event));
    this.host.onpointerleave = this.host.onpointerdown = () => this.explain(null);
  }

  mount() {
    return Bokeh.Plotting.show(this.figure, this.host);
  }

  ruleNear({ x, y }) {
    const { x_range, y_range, inner_width, inner_height } = this.figure;
    const [across, up] = [inner_width / (x_range.end - x_range.start), inner_height / (y_range.end - y_range.start)];
    const { data } = this.marks;
    let [nearest, least] = [null, REACH];
    data.rule.forEach((rule, i) => {
      const distance = Math.hypot((data.x[i] - x) * across, (data.y[i] - y) * up);
      if (distance <= least) [nearest, least] = [rule, distance];
    });
    return nearest;
  }

  explain(rule, pointer) {
    const tooltip = byId("tooltip");
    tooltip.hidden = rule === null;
    if (rule === null) return;
    tooltip.replaceChildren(element("p", {}, ruleView(rule)), note(ruleSentence(rule)));
    const { left, top } = this.host.getBoundingClientRect();
    const [x, y] = [left + pointer.sx, top + pointer.sy];
    tooltip.style.left = `${Math.max(4, x - tooltip.offsetWidth - REACH)}px`;
    tooltip.style.top = `${Math.max(4, y - tooltip.offsetHeight - REACH)}px`;
  }
}
