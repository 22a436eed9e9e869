// Bands of lift, which colour both plots.
import { rules } from "data.js";
import { byId, element } from "dom.js";

const NO_LIFT = "#aab2bf";
const PALETTE = ["#7cc7b8", "#3596bd", "#4453b0", "#9c2f96", "#e2492d"];

/** Round bounds, spaced by equal ratios from 1 to nearly the highest lift, so that one outlier takes no band. */
function lowerBounds() {
  const lifts = rules.lift.filter((lift) => lift > 1).sort();
  const high = lifts[Math.floor(0.99 * lifts.length)] ?? 1;
  const rounded = (bound) => Number(bound.toPrecision(high < 1.5 ? 3 : 2));
  return [...new Set(PALETTE.map((_, band) => rounded(high ** (band / PALETTE.length))))];
}

const bounds = lowerBounds();

export function colourOf(rule) {
  return PALETTE[bounds.findLastIndex((bound) => rules.lift[rule] >= bound)] ?? NO_LIFT;
}

export function showLegend() {
  const key = (colour, text) => element("span", {}, element("i", { style: `background: ${colour}` }), text);
  const bands = bounds.map((bound, band) => key(PALETTE[band], `${bound}+`));
  byId("legend").replaceChildren("Lift", key(NO_LIFT, "below 1"), ...bands);
}
