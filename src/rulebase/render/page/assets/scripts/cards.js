// The cards of the opening. Each gets its rule's chart, and leads to that rule in the table.
import { go, revealPlace } from "./address.js";
import { chartOf } from "./chart.js";
import { lists, names } from "./data.js";
import { button, ignoreDoubleClick } from "./dom.js";
import { FROM_THE_START, NO_FILTERS } from "./explorer.js";
import { typedFor } from "./names.js";

export function completeCard(card) {
  const sides = JSON.parse(card.dataset.sides);
  const list = lists.find(({ name }) => name === "findings") ?? lists[0];
  const rule = list.withSides(...sides.map((side) => side.map((name) => names.indexOf(name))));
  // With both sides in the filters, the rule has figures even if the list lacks it.
  const open = () => {
    const filters = { ...NO_FILTERS, "antecedent-has": typedFor(sides[0]), "consequent-has": typedFor(sides[1]) };
    go({ ...FROM_THE_START, ...filters, list: list.name, rule: rule < 0 ? "" : list.keyOf(rule) });
    revealPlace();
    ignoreDoubleClick();
  };
  card.append(rule < 0 ? "" : chartOf(list, rule), button(open, "Show in the table"));
  card.onclick = ({ target }) => {
    if (getSelection().isCollapsed && !target.closest("button, summary")) open();
  };
}
