// The filtered rules as a CSV file, in the form of the command's exports.
import { labels, names } from "./data.js";
import { element } from "./dom.js";
import { quoted } from "./names.js";
import { figuresOf } from "./table.js";

// Without this mark, Excel does not read the file as UTF-8.
const BYTE_ORDER_MARK = "\ufeff";

/** The braces keep a spreadsheet from taking a name for a formula, a number or a date. */
function sidesWriter(list, texts) {
  const cells = texts.map((text) => quoted(text).replaceAll('"', '""'));
  return (rule) => list.sides.map((side) => `"{${side.at(rule).map((item) => cells[item]).join(", ")}}"`);
}

/** The file's name says how it falls short of the whole list, since a remark inside would spoil the table. */
export function download(list, rules, remarks) {
  const columns = [...figuresOf(list), ...(list.p_chance ? ["p_chance"] : [])];
  const figures = (rule) => columns.map((column) => (Number.isNaN(list[column][rule]) ? "" : list[column][rule]));
  const [byName, byCode] = [names, labels].map((texts) => sidesWriter(list, texts));
  const line = (rule) => [...byName(rule), ...figures(rule), ...(labels.length ? byCode(rule) : [])];
  const codes = labels.length ? ["antecedent_codes", "consequent_codes"] : [];
  const lines = [["antecedent", "consequent", ...columns, ...codes], ...Array.from(rules, line)];
  const file = new Blob([BYTE_ORDER_MARK, ...lines.map((fields) => `${fields.join(",")}\r\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${[list.name, ...remarks].join("-")}.csv` }).click();
}
