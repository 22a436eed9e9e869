// What both plots share: an SVG whose marks are rules, to pick by pointer or by keyboard.
import { byId, element, note, onKeys, shape } from "./dom.js";
import { briefItemset, ruleSentence, ruleView } from "./wording.js";

// In pixels: wide enough for a finger.
const REACH = 16;

export class RulePlot {
  /** A subclass has `draw(width)`, which gives a height, shapes, and `marks` as {x, y, rule}. */
  constructor(id, onPick) {
    const host = (this.host = byId(id));
    const pick = (mark) => mark && onPick(mark.rule);
    const step = (axis, by) => () => {
      const marks = this.marks.toSorted((a, b) => by * (a[axis] - b[axis] || a.rule - b.rule));
      this.point(marks[marks.indexOf(this.pointed) + 1] ?? this.pointed);
    };
    host.onclick = (event) => pick(this.markNear(event));
    host.onpointermove = (event) => this.point(event.pointerType === "mouse" ? this.markNear(event) : null);
    host.onpointerleave = host.onblur = () => this.point(null);
    const choose = () => pick(this.pointed);
    onKeys(host, { ArrowRight: step("x", 1), ArrowLeft: step("x", -1) });
    onKeys(host, { ArrowDown: step("y", 1), ArrowUp: step("y", -1) });
    onKeys(host, { Enter: choose, " ": choose, Escape: host.onblur });
    new ResizeObserver(() => this.list && host.clientWidth !== this.width && this.redraw()).observe(host.parentNode);
  }

  show(view) {
    Object.assign(this, view);
    this.redraw();
  }

  /** Drawn to the pixel and not scaled, so that text keeps its size on any screen. */
  redraw() {
    this.width = this.host.clientWidth;
    const { height, shapes, marks } = this.draw(this.width);
    const ring = marks.filter(({ rule }) => rule === this.open).slice(0, 1).map(ringAround);
    this.marks = marks;
    this.svg = shape("svg", { width: this.width, height, "aria-hidden": true }, shapes, ring);
    this.tooltip ??= element("div", { class: "tooltip", role: "status" });
    this.host.replaceChildren(this.svg, this.tooltip);
    this.point(null);
  }

  markNear({ clientX, clientY }) {
    const { left, top } = this.host.getBoundingClientRect();
    let [nearest, least] = [null, REACH];
    for (const mark of this.marks) {
      const distance = Math.hypot(left + mark.x - clientX, top + mark.y - clientY);
      if (distance < least) [nearest, least] = [mark, distance];
    }
    return nearest;
  }

  point(mark) {
    this.pointed = mark;
    this.ring?.remove();
    if (!mark) return this.tooltip.replaceChildren();
    this.ring = this.svg.appendChild(ringAround(mark));
    const rule = element("p", {}, ruleView(this.list, mark.rule, (items) => briefItemset(items, this.asked)));
    this.tooltip.replaceChildren(rule, note(ruleSentence(this.list, mark.rule)));
    this.tooltip.style.top = `${mark.y + REACH}px`;
  }
}

function ringAround({ x, y }) {
  return shape("circle", { class: "ring", cx: x, cy: y, r: 9 });
}
