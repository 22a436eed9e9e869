// A finding over time: a bar for each period's count, and a line for what chance would give.
import { noun } from "./data.js";
import { element, note, shape } from "./dom.js";
import { counted, number, roughly } from "./wording.js";

const MILLISECONDS_A_DAY = 86_400_000;

/** One period makes no chart. The shapes are in days and counts, and shared.css stretches them. */
export function chartOf({ periods = [], period, periodCount, periodExpected }, rule) {
  if (periods.length < 2) return "";
  const ofRule = (column) => [...column.subarray(rule * periods.length, (rule + 1) * periods.length)];
  const [counts, expected] = [periodCount, periodExpected].map(ofRule);
  if (!counts.length) return note("This page holds charts only for the findings with the strongest evidence.");
  const days = periods.map((start) => (Date.parse(start) - Date.parse(periods[0])) / MILLISECONDS_A_DAY);
  const step = Math.min(...days.slice(1).map((day, i) => day - days[i]));
  const bars = days.map((day, i) => {
    const title = `${periods[i]}: ${counted(counts[i])}, where chance would give ${roughly(expected[i])}`;
    return shape("rect", { x: day + 0.1 * step, width: 0.8 * step, height: counts[i] }, shape("title", {}, title));
  });
  const line = shape("polyline", { points: days.map((day, i) => [day + step / 2, expected[i]]).join(" ") });
  const viewBox = `0 0 ${days.at(-1) + step} ${Math.max(1, ...counts, ...expected)}`;
  return element(
    "div",
    { class: "chart note" },
    shape("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true }, bars, line),
    element("p", { class: "ends" }, [periods[0], periods.at(-1)].map((start) => element("span", {}, start))),
    element("p", {}, `Bars: ${noun}s a ${period}, up to ${number(Math.max(...counts))}. Line: chance.`),
  );
}
