// The walk through the lattice: one concept, with its parents and its children.
import { follow, go, state } from "./address.js";
import { showMatches } from "./box.js";
import { concepts, lists, maskOf, names, objects, transactions } from "./data.js";
import { button, byId, element, note, onKeys, reveal } from "./dom.js";
import { childrenOf, conceptWithAny, countOfTerms, generatorsOf, objectsOf, parentsOf, rulesOf } from "./lattice.js";
import { termsOf } from "./names.js";
import { briefItemset, counted, folding, itemsetView, number, percent, ruleView, whyNoConcept } from "./wording.js";

const [FIRST_ROWS, FIRST_ITEMS] = [8, 24];

function goTo(concept) {
  go({ concept: concepts.keyOf(concept), at: "lattice" });
}

export function stepTo(concept) {
  goTo(concept);
  reveal(byId("concept-title"), "center");
}

/** A heading and a list that grows on request. `total` also counts the entries that the page does not hold. */
function listing(id, heading, entries, view, total = entries.length) {
  const list = folding(entries, FIRST_ROWS, (entry) => element("li", {}, view(entry)), "ul");
  const missing = total > entries.length ? [note(`Not on this page: ${number(total - entries.length)}.`)] : [];
  byId(id).replaceChildren(element("h4", {}, `${heading} (${number(total)})`), list, ...missing);
}

function choice(onclick, content, figure) {
  return button(onclick, ...content, element("span", { class: "note" }, figure));
}

/** A button to a neighbour, which shows only the items that the step drops or adds. */
function stepView(target, sign, child, parent) {
  const common = new Set(concepts.items.at(parent));
  const difference = briefItemset(concepts.items.at(child).filter((item) => !common.has(item)));
  return choice(() => stepTo(target), [sign, difference], `count ${number(concepts.count[target])}`);
}

/** Where the finder's terms lead, or why they lead nowhere. */
function outlook(terms, concept) {
  if (!terms.length || terms.some(({ items }) => !items.length)) return [];
  if (concept < 0) return [whyNoConcept(countOfTerms(terms))];
  if (!concepts.count[concept]) return [whyNoConcept({ least: 0 }), " Enter leads to the bottom concept."];
  return ["Enter leads to ", briefItemset(concepts.items.at(concept), maskOf(terms.flatMap(({ items }) => items)))];
}

function titleOf(concept) {
  if (!concept) return "The top concept";
  return concepts.items.sizes[concept] === names.length ? "The bottom concept" : "This concept";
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
      node.onclick = () => goTo(Number(node.id.replace("concept-", "")));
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
    showMatches(byId("find"));
    byId("found").replaceChildren(...outlook(terms, concept));
    return concept;
  }

  show() {
    const linked = concepts.find(state.concept);
    const concept = Math.max(linked, 0);
    byId("lost-concept").hidden = !state.concept || linked >= 0;
    this.showWayBack();
    if (concept === this.concept) return;
    this.concept = concept;
    this.showCard(concept);
    listing("parents", "Parents", parentsOf(concept), (parent) => stepView(parent, "−", concept, parent));
    const toChild = (child) => stepView(child, "+", child, concept);
    listing("children", "Children", childrenOf(concept), toChild, concepts.childTotal[concept]);
    this.markInPicture(byId(`concept-${concept}`));
  }

  showWayBack() {
    const list = lists.find(({ name }) => name === state.list) ?? lists[0];
    const rule = list?.find(state.rule) ?? -1;
    const back = () => button(() => this.onRule(list, rule), "Back to the rule ", ruleView(list, rule, briefItemset));
    byId("way-back").replaceChildren(rule < 0 ? "" : back());
  }

  showCard(concept) {
    const count = concepts.count[concept];
    byId("concept-title").textContent = titleOf(concept);
    byId("intent").replaceChildren(itemsetView(concepts.items.at(concept), FIRST_ITEMS));
    const share = percent(count / transactions);
    byId("concept-count").textContent = `In ${number(count)} of ${counted(transactions)} (${share}).`;
    listing("generators", "Generators", generatorsOf(concept), itemsetView, concepts.generatorTotal[concept]);
    if (!concepts.generatorTotal[concept]) byId("generators").replaceChildren(note("Too many generators to list."));
    const objectView = (name) => element("bdi", {}, name);
    if (objects.names.length) listing("objects", "Objects", objectsOf(concept), objectView, count);
    const list = lists.find(({ name }) => name === "rules");
    const toRule = (rule) =>
      choice(() => this.onRule(list, rule), [ruleView(list, rule, briefItemset)], percent(list.confidence[rule]));
    const heading = `Rules to or from it${list?.isPart ? ", on this page" : ""}`;
    if (list) listing("concept-rules", heading, rulesOf(list, concept), toRule);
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
