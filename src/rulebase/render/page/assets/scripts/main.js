// Starts the page. A model can have concepts and no rules, or findings and no concepts.
import { start } from "./address.js";
import { completeCard } from "./cards.js";
import { concepts, lists } from "./data.js";
import { byId } from "./dom.js";
import { Explorer, openRule } from "./explorer.js";
import { Walk } from "./walk.js";

for (const part of document.querySelectorAll("[data-needs-script]")) part.hidden = false;
byId("loading").remove();
if (lists.length) new Explorer();
if (lists.length) document.querySelectorAll("[data-sides]").forEach(completeCard);
if (concepts.length) new Walk(openRule);
start();
