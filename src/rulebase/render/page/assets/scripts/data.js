// The model, unpacked from the columns that page_data.py wrote.

async function unpacked({ kind, deflated }) {
  const text = atob(deflated);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  return kind === "float" ? new Float64Array(buffer) : new Int32Array(buffer);
}

/** Sets of item numbers, end to end. A group of items is an array with a 1 for each member. */
class Itemsets {
  constructor(name) {
    this.offsets = columns[`${name}Offsets`];
    this.items = columns[`${name}Items`];
  }

  at(set) {
    return Array.from(this.items.subarray(this.offsets[set], this.offsets[set + 1]));
  }

  size(set) {
    return this.offsets[set + 1] - this.offsets[set];
  }

  countIn(set, group) {
    let count = 0;
    for (let i = this.offsets[set]; i < this.offsets[set + 1]; i++) count += group[this.items[i]];
    return count;
  }

  isWithin(set, group) {
    return this.countIn(set, group) === this.size(set);
  }
}

const packed = JSON.parse(document.getElementById("data").textContent);
const columns = Object.fromEntries(
  await Promise.all(Object.entries(packed.columns).map(async ([name, column]) => [name, await unpacked(column)])),
);

export const { names, transactions } = packed;

/** Rules are numbered by falling interest. */
export const rules = {
  length: columns.count.length,
  antecedent: new Itemsets("antecedent"),
  consequent: new Itemsets("consequent"),
  antecedentCount: columns.antecedentCount,
  count: columns.count,
  support: columns.support,
  confidence: columns.confidence,
  lift: columns.lift,
  interest: columns.interest,
};

/** Concepts are numbered by falling count. The totals also count the generators and children left off the page. */
export const concepts = {
  length: columns.conceptCount.length,
  items: new Itemsets("intent"),
  count: columns.conceptCount,
  generators: new Itemsets("generator"),
  firstGenerator: columns.firstGenerator,
  generatorTotal: columns.generatorTotal,
  childTotal: columns.childTotal,
};

export const covers = { parent: columns.parent, child: columns.child };

export function range(length) {
  return new Int32Array(length).map((_, i) => i);
}
