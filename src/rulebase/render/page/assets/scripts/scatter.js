// Rules as points: support across on a logarithmic scale, confidence up, and lift as colour.
import { colourOf } from "colours.js";
import { rules } from "data.js";
import { byId } from "dom.js";
import { RulePlot, field } from "plot.js";
import { counted, number } from "wording.js";

// Of more rules than this grid has cells, each cell shows one: the rest would lie hidden under it.
const [COLUMNS, ROWS] = [64, 44];
const xs = rules.support.map(Math.log10);

/** The range of the points with a margin. A rule of count 0 has no place on this scale. */
function extent() {
  let [low, high] = [0, -Infinity];
  for (const x of xs) if (Number.isFinite(x)) [low, high] = [Math.min(low, x), Math.max(high, x)];
  high = Math.max(low, high);
  const margin = Math.max(0.04 * (high - low), 0.03);
  return [low - margin, high + margin];
}

/** The finest round supports that give few enough ticks, as positions with their labels. */
function supportTicks([low, high]) {
  const within = (steps) =>
    [-7, -6, -5, -4, -3, -2, -1, 0, 1, 2]
      .flatMap((power) => steps.map((step) => Number(`${step}e${power}`)))
      .map((percent) => [Math.log10(percent / 100), `${percent}%`])
      .filter(([x]) => x >= low && x <= Math.min(high, 0));
  const choices = [[1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1]].map(within);
  return new Map(choices.find((ticks) => ticks.length <= 7) ?? choices.at(-1));
}

export class Scatter extends RulePlot {
  constructor(onSelect) {
    const axes = { x_axis_label: "Support (logarithmic)", y_axis_label: "Confidence" };
    super("scatter", { ...axes, height: 300, x_range: extent(), y_range: [-0.02, 1.04] }, ["colour", "size"], onSelect);
    const [x, y] = [field("x"), field("y")];
    const look = { size: field("size"), fill_color: field("colour"), fill_alpha: 0.8, line_color: null };
    this.figure.scatter({ x, y, source: this.marks, ...look });
    this.ring = new Bokeh.ColumnDataSource({ data: { x: [], y: [] } });
    const ring = { size: 16, fill_color: null, line_color: "#1c2430", line_width: 2 };
    this.figure.scatter({ x, y, source: this.ring, ...ring });
    this.labelAxes();
  }

  labelAxes() {
    const { axis, xaxis, xgrid, yaxis, x_range } = this.figure;
    const ticks = supportTicks([x_range.start, x_range.end]);
    xaxis.ticker = xgrid.ticker = new Bokeh.FixedTicker({ ticks: [...ticks.keys()] });
    xaxis.major_label_overrides = ticks;
    yaxis.formatter = new Bokeh.NumeralTickFormatter({ format: "0%" });
    axis.axis_label_text_font_style = "normal";
    axis.axis_line_color = axis.major_tick_line_color = "#b9c2d0";
    axis.minor_tick_line_color = null;
  }

  /** The first rules of the table are drawn last, on top. */
  show(shown) {
    const points = this.pointsFor(shown).reverse();
    this.marks.data = {
      rule: points,
      x: points.map((rule) => xs[rule]),
      y: points.map((rule) => rules.confidence[rule]),
      colour: points.map(colourOf),
      size: points.map(() => (points.length > 200 ? 6 : 9)),
    };
    const part = `${counted(points.length, "point")} for ${number(shown.length)} rules. `;
    const reason = shown.length > COLUMNS * ROWS
      ? "Where rules crowd, the first in the table stands for the rest. "
      : "Rules of count 0 are not drawn. ";
    const omission = points.length < shown.length ? part + reason : "";
    byId("scatter-note").textContent = `${omission}Click a point to see its rule.`;
  }

  pointsFor(shown) {
    const { start, end } = this.figure.x_range;
    const [taken, points] = [new Uint8Array(COLUMNS * (ROWS + 1)), []];
    const isCrowded = shown.length > COLUMNS * ROWS;
    for (let i = 0; i < shown.length; i++) {
      const rule = shown[i];
      const column = Math.floor((COLUMNS * (xs[rule] - start)) / (end - start));
      const cell = column + COLUMNS * Math.floor(ROWS * rules.confidence[rule]);
      if (!rules.count[rule] || (isCrowded && taken[cell])) continue;
      taken[cell] = 1;
      points.push(rule);
    }
    return points;
  }

  select(rule) {
    this.ring.data = rules.count[rule] ? { x: [xs[rule]], y: [rules.confidence[rule]] } : { x: [], y: [] };
  }
}
