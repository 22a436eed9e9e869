// Groups of items, picked by number or found by name.
import { names } from "data.js";

/** Case and accents do not matter in a search. */
function folded(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

const foldedNames = names.map(folded);

export function groupOf(items) {
  const group = new Uint8Array(names.length);
  for (const item of items) group[item] = 1;
  return group;
}

/** For each part of the text between commas, the items whose names contain it. A name may hold commas itself. */
export function groupsNamed(text) {
  const whole = folded(text).trim();
  const terms = foldedNames.includes(whole) ? [whole] : whole.split(",").map((term) => term.trim());
  return terms.filter(Boolean).map((term) => Uint8Array.from(foldedNames, (name) => name.includes(term)));
}

/** The members of a group, shortest name first, which puts an exact match ahead of the rest. */
export function closestFirst(group) {
  return [...names.keys()].filter((item) => group[item]).sort((a, b) => names[a].length - names[b].length);
}
