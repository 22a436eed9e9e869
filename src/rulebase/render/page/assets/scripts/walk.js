// The walk through the lattice: one concept, with its parents on one side and its children on the other.
import { concepts, rules, transactions } from "data.js";
import { button, byId, element, note } from "dom.js";
import { groupsNamed } from "items.js";
import { childrenOf, firstConceptWith, generatorsOf, parentsOf, rulesOf } from "lattice.js";
import { counted, itemsetView, number, percent, ruleView } from "wording.js";

const ROWS_AT_ONCE = 100;

/** A heading and a list that grows on request. `total` also counts the entries that the page does not hold. */
function listing(heading, entries, view, total = entries.length) {
  const list = element("ul", {});
  const extend = () => {
    const next = entries.slice(list.children.length, list.children.length + ROWS_AT_ONCE);
    list.append(...next.map((entry) => element("li", {}, view(entry))));
    more.hidden = list.children.length === entries.length;
  };
  const more = button(extend, "Show more");
  extend();
  const missing = total > entries.length ? [note(`Not on this page: ${number(total - entries.length)}.`)] : [];
  const box = element("div", { className: "scrolls" }, list, more);
  return [element("h3", {}, `${heading} (${number(total)})`), box, ...missing];
}

function choice(onclick, content, figure) {
  return button(onclick, content, element("span", { className: "note" }, figure));
}

export class Walk {
  constructor(onRule) {
    this.onRule = onRule;
    this.trail = [];
    byId("back").onclick = () => this.stepTo(this.trail.splice(-2)[0]);
    byId("to-top").onclick = () => this.stepTo(0);
    byId("find").oninput = (event) => this.find(event.target.value);
    for (const node of document.querySelectorAll("#picture .node")) {
      node.onclick = () => this.reveal(Number(node.id.replace("concept-", "")));
    }
    this.stepTo(0);
  }

  find(text) {
    const concept = firstConceptWith(groupsNamed(text));
    if (concept >= 0) this.stepTo(concept);
    else byId("found").textContent = "No concept on this page has such items.";
  }

  reveal(concept) {
    this.stepTo(concept);
    byId("concept").scrollIntoView({ block: "nearest" });
  }

  stepTo(concept) {
    if (this.trail.at(-1) !== concept) this.trail.push(concept);
    byId("back").disabled = this.trail.length < 2;
    byId("found").textContent = "";
    document.querySelector("#picture .current")?.classList.remove("current");
    byId(`concept-${concept}`)?.classList.add("current");
    byId("concept").replaceChildren(...this.card(concept));
    byId("parents").replaceChildren(
      ...listing("Parents", parentsOf(concept), (parent) => this.step(parent, "−", concept, parent)),
    );
    const toChild = (child) => this.step(child, "+", child, concept);
    byId("children").replaceChildren(
      ...listing("Children", childrenOf(concept), toChild, concepts.childTotal[concept]),
    );
  }

  /** A button to a neighbour, which shows only the items that the step drops or adds. */
  step(target, sign, child, parent) {
    const common = new Set(concepts.items.at(parent));
    const difference = itemsetView(concepts.items.at(child).filter((item) => !common.has(item)));
    const step = choice(() => this.stepTo(target), difference, `count ${number(concepts.count[target])}`);
    step.prepend(sign);
    return step;
  }

  card(concept) {
    const count = concepts.count[concept];
    const confidence = (rule) => `conf. ${percent(rules.confidence[rule])}`;
    const toRule = (rule) => choice(() => this.onRule(rule), ruleView(rule), confidence(rule));
    const inFull = (items) => itemsetView(items, Infinity);
    const generators = [
      ...listing("Generators", generatorsOf(concept), inFull, concepts.generatorTotal[concept]),
      note("Each is a minimal set of items that implies all the others."),
    ];
    return [
      element("h3", {}, concept ? "This concept" : "The top concept: what all transactions share"),
      element("p", { id: "intent" }, inFull(concepts.items.at(concept))),
      note(`In ${counted(count, "transaction")} of ${number(transactions)} (${percent(count / transactions)}).`),
      ...(count ? generators : []),
      ...listing("Rules to or from it", rulesOf(concept), toRule),
    ];
  }
}
