// Bands of lift, which colour both plots. page.css gives each band's class its colour.
import { element } from "./dom.js";

const N_BANDS = 5;

export class LiftBands {
  /** Round bounds, spaced by equal ratios from 1 to nearly the highest lift, so that one outlier takes no band. */
  constructor(list) {
    const lifts = list.lift.filter((lift) => lift > 1).sort();
    const high = lifts[Math.floor(0.99 * lifts.length)] ?? 1;
    const rounded = (bound) => Number(bound.toPrecision(high < 1.5 ? 3 : 2));
    this.list = list;
    this.bounds = [...new Set(Array.from({ length: N_BANDS }, (_, band) => rounded(high ** (band / N_BANDS))))];
  }

  /** Band 0 is for a lift below 1, or none. */
  classOf(rule) {
    return `band-${this.bounds.findLastIndex((bound) => this.list.lift[rule] >= bound) + 1}`;
  }

  legend() {
    const texts = ["below 1", ...this.bounds.map((bound) => `${bound}+`)];
    return ["Lift ", ...texts.map((text, band) => element("span", {}, element("i", { class: `band-${band}` }), text))];
  }
}
