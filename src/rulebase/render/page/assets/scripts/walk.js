// The walk through the lattice: one concept, with its parents and its children.
import { follow, go, state } from "./address.js";
import { showMatches } from "./box.js";
import { concepts, lists, transactions } from "./data.js";
import { button, byId, element, note, onKeys, reveal } from "./dom.js";
import { childrenOf, conceptWithAny, generatorsOf, parentsOf, rulesOf } from "./lattice.js";
import { maskOf, termsOf } from "./names.js";
import { briefItemset, counted, folding, itemsetView, number, percent, ruleView } from "./wording.js";

const [FIRST_ROWS, FIRST_ITEMS] = [8, 40];

export function stepTo(concept) {
  go({ concept: concepts.keyOf(concept), at: "lattice" });
  reveal(byId("concept-title"), "center");
}

/** A heading and a list that grows on request. `total` also counts the entries that the page does not hold. */
function listing(id, heading, entries, view, total = entries.length) {
  const list = folding(entries, FIRST_ROWS, (entry) => element("li", {}, view(entry)), "ul");
  const missing = total > entries.length ? [note(`Not on this page: ${number(total - entries.length)}.`)] : [];
  byId(id).replaceChildren(element("h4", {}, `${heading} (${number(total)})`), list, ...missing);
}

function choice(onclick, content, figure) {
  return button(onclick, content, element("span", { class: "note" }, figure));
}

/** A button to a neighbour, which shows only the items that the step drops or adds. */
function stepView(target, sign, child, parent) {
  const common = new Set(concepts.items.at(parent));
  const difference = briefItemset(concepts.items.at(child).filter((item) => !common.has(item)));
  difference.prepend(`${sign} `);
  return choice(() => stepTo(target), difference, `count ${number(concepts.count[target])}`);
}

export class Walk {
  constructor(onRule) {
    this.onRule = onRule;
    byId("to-top").onclick = () => stepTo(0);
    byId("find").oninput = () => this.preview();
    byId("finder").onsubmit = (event) => {
      event.preventDefault();
      if (this.preview() >= 0) stepTo(this.preview());
    };
    for (const node of document.querySelectorAll("#picture .node")) {
      node.onclick = () => stepTo(Number(node.id.replace("concept-", "")));
      node.setAttribute("role", "button");
      node.setAttribute("tabindex", 0);
      onKeys(node, { Enter: node.onclick, " ": node.onclick });
    }
    follow("lattice", () => this.show(), () => state.concept && byId("concept-title"));
  }

  /** Typing only says where Enter would lead. */
  preview() {
    const terms = termsOf(byId("find").value);
    const concept = conceptWithAny(terms.map(({ items }) => maskOf(items)));
    const found = () => (terms.length ? ["Enter leads to ", briefItemset(concepts.items.at(concept))] : []);
    showMatches(byId("find"));
    byId("found").replaceChildren(...(concept < 0 ? ["No concept on this page has these."] : found()));
    return concept;
  }

  show() {
    const linked = concepts.find(state.concept);
    const concept = Math.max(linked, 0);
    byId("lost-concept").hidden = !state.concept || linked >= 0;
    if (concept === this.concept) return;
    this.concept = concept;
    this.showCard(concept);
    listing("parents", "Parents", parentsOf(concept), (parent) => stepView(parent, "−", concept, parent));
    const toChild = (child) => stepView(child, "+", child, concept);
    listing("children", "Children", childrenOf(concept), toChild, concepts.childTotal[concept]);
    this.markInPicture(byId(`concept-${concept}`));
  }

  showCard(concept) {
    const count = concepts.count[concept];
    byId("concept-title").textContent = concept ? "This concept" : "The top concept";
    byId("intent").replaceChildren(itemsetView(concepts.items.at(concept), FIRST_ITEMS));
    const share = percent(count / transactions);
    byId("concept-count").textContent = `In ${number(count)} of ${counted(transactions)} (${share}).`;
    listing("generators", "Generators", generatorsOf(concept), itemsetView, concepts.generatorTotal[concept]);
    byId("generators").hidden = !count;
    const list = lists.find(({ name }) => name === "rules");
    const toRule = (rule) =>
      choice(() => this.onRule(list, rule), ruleView(list, rule, briefItemset), percent(list.confidence[rule]));
    if (list) listing("concept-rules", "Rules to or from it", rulesOf(list, concept), toRule);
  }

  /** The picture keeps its size, so that it can be read. On a narrow screen it scrolls sideways to the concept. */
  markInPicture(node) {
    if (!node) return;
    const picture = byId("picture");
    picture.querySelector("[aria-current]")?.removeAttribute("aria-current");
    node.setAttribute("aria-current", true);
    const [frame, box] = [picture, node].map((each) => each.getBoundingClientRect());
    picture.scrollLeft += box.left + box.width / 2 - (frame.left + frame.width / 2);
  }
}
