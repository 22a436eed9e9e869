// Rules as points: support across on a logarithmic scale, confidence up, and lift as colour.
import { noun } from "./data.js";
import { byId, shape } from "./dom.js";
import { RulePlot } from "./plot.js";
import { counted, number } from "./wording.js";

// Of more rules than this grid has cells, each cell shows one: the rest would lie hidden under it.
const [COLUMNS, ROWS] = [56, 36];
const FRAME = { height: 280, top: 12, right: 18, bottom: 42, left: 58 };
const PIXELS_A_TICK = 56;

/** The range of the logarithms with a margin. A rule of count 0 has no place on this scale. */
function extentOf(supports) {
  let [least, most] = [1, 0];
  for (const support of supports) if (support) [least, most] = [Math.min(least, support), Math.max(most, support)];
  const [low, high] = [least, Math.max(least, most)].map(Math.log10);
  const margin = Math.max(0.04 * (high - low), 0.05);
  return [low - margin, high + margin];
}

/** The finest round percentages in the range that are few enough. */
function supportTicks([low, high], most) {
  const within = (steps) =>
    [-7, -6, -5, -4, -3, -2, -1, 0, 1, 2]
      .flatMap((power) => steps.map((step) => Number(`${step}e${power}`)))
      .filter((tick) => Math.log10(tick / 100) >= low && Math.log10(tick / 100) <= Math.min(high, 0));
  const choices = [[1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1]].map(within);
  return choices.find((ticks) => ticks.length <= most) ?? choices.at(-1);
}

export class Scatter extends RulePlot {
  draw(width) {
    const [low, high] = extentOf(this.list.support);
    const [right, bottom] = [width - FRAME.right, FRAME.height - FRAME.bottom];
    const share = (support) => (Math.log10(support) - low) / (high - low);
    const x = (support) => FRAME.left + share(support) * (right - FRAME.left);
    const y = (confidence) => bottom - confidence * (bottom - FRAME.top);
    const across = supportTicks([low, high], (right - FRAME.left) / PIXELS_A_TICK).flatMap((tick) => [
      shape("path", { class: "grid", d: `M${x(tick / 100)} ${FRAME.top}V${bottom}` }),
      shape("text", { x: x(tick / 100), y: bottom + 18 }, `${tick}%`),
    ]);
    const up = [0, 25, 50, 75, 100].flatMap((tick) => [
      shape("path", { class: "grid", d: `M${FRAME.left} ${y(tick / 100)}H${right}` }),
      shape("text", { x: FRAME.left - 21, y: y(tick / 100) + 4 }, `${tick}%`),
    ]);
    const titles = [
      shape("text", { x: (FRAME.left + right) / 2, y: FRAME.height - 5 }, "Support (logarithmic)"),
      shape("text", { transform: `translate(11 ${y(0.5)}) rotate(-90)` }, "Confidence"),
    ];
    const { support, confidence } = this.list;
    const marks = this.visibleRules(share).map((rule) => ({ x: x(support[rule]), y: y(confidence[rule]), rule }));
    const r = marks.length > 200 ? 3 : 4.5;
    const dot = ({ x: cx, y: cy, rule }) => shape("circle", { class: `mark ${this.bands.classOf(rule)}`, cx, cy, r });
    this.sayWhatIsLeftOut(marks.length);
    // The first rules of the table are drawn last, on top.
    return { height: FRAME.height, shapes: [...across, ...up, ...titles, ...marks.map(dot).reverse()], marks };
  }

  get isCrowded() {
    return this.rules.length > COLUMNS * ROWS;
  }

  visibleRules(share) {
    const { count, support, confidence } = this.list;
    const [taken, visible, isCrowded] = [new Uint8Array(COLUMNS * (ROWS + 1)), [], this.isCrowded];
    for (const rule of this.rules) {
      const cell = Math.floor(COLUMNS * share(support[rule])) + COLUMNS * Math.floor(ROWS * confidence[rule]);
      if (!count[rule] || (isCrowded && taken[cell] && rule !== this.open)) continue;
      taken[cell] = 1;
      visible.push(rule);
    }
    return visible;
  }

  sayWhatIsLeftOut(n) {
    const reason = this.isCrowded
      ? "Where rules crowd, the first in the table stands for the rest."
      : `Rules that no ${noun} holds are not drawn.`;
    const omission = `${counted(n, "point")} for ${number(this.rules.length)} rules. ${reason}`;
    byId("scatter-note").textContent = n < this.rules.length ? omission : "";
  }
}
