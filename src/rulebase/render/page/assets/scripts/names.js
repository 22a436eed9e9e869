// From what a reader types to the items that are meant.
import { itemCounts, labels, names, needsQuotes } from "./data.js";

/** Case, accents, runs of spaces and the curl of a quotation mark do not matter in a search. */
function folded(text) {
  const straight = text.replace(/[‘’ʼ´`]/g, "'").replace(/[“”]/g, '"');
  return straight.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/\s+/g, " ").trim().toLowerCase();
}

const foldedNames = names.map(folded);
// As in the command, an item goes by its name or by its label in the data.
const exactly = new Map([labels, names].flatMap((column) => column.map((name, item) => [name, item])));
const mostCommas = names.reduce((most, name) => Math.max(most, name.split(",").length - 1), 0);
const PART = /\s*"((?:[^"]|"")*)"\s*(?:,|$)|([^,]*)(?:,|$)/g;

function itemsWhere(test) {
  return [...names.keys()].filter((item) => test(foldedNames[item]));
}

function itemsNamed(text) {
  const wanted = folded(text);
  return exactly.has(text) ? [exactly.get(text)] : itemsWhere((name) => name === wanted);
}

/** One keystroke asks for the same terms many times, and there can be 100,000 names to search. */
function remembered(compute) {
  const known = new Map();
  return (text) => known.get(text) ?? known.set(text, compute(text)).get(text);
}

/** An exact name wins. Then `colour=` means the values of that column, and any other text the names that hold it. */
const termOf = remembered((text) => {
  const [wanted, exact] = [folded(text), itemsNamed(text)];
  const column = wanted.endsWith("=") ? itemsWhere((name) => name.startsWith(wanted)) : [];
  const similar = itemsWhere((name) => name.includes(wanted)).sort((a, b) => itemCounts[b] - itemCounts[a]);
  const items = [exact, column, similar].find((found) => found.length) ?? [];
  return { text, items, others: similar.filter((item) => exact.length && !exact.includes(item)) };
});

/** The terms between the commas, each with the `items` that it means. A name may hold commas itself. */
export function termsOf(typed = "") {
  const parts = [...typed.matchAll(PART)];
  const terms = [];
  for (let start = 0, stop; start < parts.length; start = stop) {
    const joined = () => parts.slice(start, stop).map((part) => part[2] ?? part[0]).join(",").trim();
    stop = Math.min(start + 1 + mostCommas, parts.length);
    while (stop > start + 1 && !itemsNamed(joined()).length) stop--;
    const inQuotes = stop === start + 1 && !exactly.has(joined()) ? parts[start][1] : undefined;
    terms.push(inQuotes?.replaceAll('""', '"') ?? joined());
  }
  return terms.filter(Boolean).map(termOf);
}

/** The items of the terms that mean just one. */
export function plainItemsOf(terms) {
  return [...new Set(terms.flatMap(({ items }) => (items.length === 1 ? items : [])))];
}

export function quoted(name) {
  return needsQuotes.test(name) ? `"${name.replaceAll('"', '""')}"` : name;
}

/** What to type for these terms. */
export function typedFor(texts) {
  const plain = texts.map(quoted).join(", ");
  const inQuotes = (text) => `"${text.replaceAll('"', '""')}"`;
  return termsOf(plain).length === texts.length ? plain : texts.map(inQuotes).join(", ");
}
