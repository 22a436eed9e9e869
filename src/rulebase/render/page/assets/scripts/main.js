// Starts the page. A model can have concepts and no rules.
import { rules } from "data.js";
import { byId } from "dom.js";
import { Explorer } from "explorer.js";
import { Walk } from "walk.js";

const walk = new Walk((rule) => explorer.select(rule));
const explorer = rules.length ? new Explorer((concept) => walk.reveal(concept)) : null;
await explorer?.start();
byId("loading").remove();
