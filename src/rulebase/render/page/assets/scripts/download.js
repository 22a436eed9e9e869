// The filtered rules as a CSV file, in the form of the command's exports.
import { names } from "./data.js";
import { element } from "./dom.js";
import { quoted } from "./names.js";
import { figuresOf } from "./table.js";

// Without this mark, Excel does not read the file as UTF-8.
const BYTE_ORDER_MARK = "\ufeff";

/** The file's name says how it falls short of the whole list, since a remark inside would spoil the table. */
export function download(list, rules, remarks) {
  const cells = names.map((name) => quoted(name).replaceAll('"', '""'));
  // The braces keep a spreadsheet from taking a name for a formula, a number or a date.
  const itemset = (items) => `"{${items.map((item) => cells[item]).join(", ")}}"`;
  const columns = [...figuresOf(list), ...(list.p_chance ? ["p_chance"] : [])];
  const figures = (rule) => columns.map((column) => (Number.isNaN(list[column][rule]) ? "" : list[column][rule]));
  const line = (rule) => [itemset(list.antecedent.at(rule)), itemset(list.consequent.at(rule)), ...figures(rule)];
  const lines = [["antecedent", "consequent", ...columns], ...Array.from(rules, line)];
  const file = new Blob([BYTE_ORDER_MARK, ...lines.map((fields) => `${fields.join(",")}\r\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${[list.name, ...remarks].join("-")}.csv` }).click();
}
