// All that the reader has chosen lives in the address, so a link, a reload, Back and Forward restore it.
import { byId, keepingFocus, reveal } from "./dom.js";

const views = [];
const places = {};
// The box whose typing made the latest entry of the history.
let typedIn = null;

/** A plain anchor such as #rules only names a place. */
function parsed(hash) {
  return hash.includes("=") ? Object.fromEntries(new URLSearchParams(hash.slice(1))) : { at: hash.slice(1) };
}

/** The choices as texts, by name. `at` is the part of the page where the last one was made. */
export let state = parsed(location.hash);

function redraw() {
  keepingFocus(() => views.forEach((view) => view()));
}

export function revealPlace() {
  const target = Object.hasOwn(places, state.at) && places[state.at]();
  if (target) reveal(target, "center");
  else if (state.at && byId(state.at)) reveal(byId(state.at), "start");
}

/** Change some choices; an empty one is dropped. A run of keystrokes in one `box` makes one step for Back. */
export function go(changes, box = null) {
  const chosen = new URLSearchParams(Object.entries({ ...state, ...changes }).filter(([, value]) => value));
  const hash = `#${chosen}`;
  state = parsed(hash);
  if (hash !== location.hash) history[box && box === typedIn ? "replaceState" : "pushState"]("seen", "", hash);
  typedIn = box;
  redraw();
}

/** `show` draws a part of the page from the state, and `chosen` gives the element there that a link leads to. */
export function follow(place, show, chosen) {
  views.push(show);
  places[place] = chosen;
}

/** A browser gives no clipboard to a page that came by plain HTTP. */
async function copyLink({ target }) {
  go({ at: target.closest("section").id });
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Link copied";
  } catch {
    prompt("Copy this link", location.href);
  }
}

export function start() {
  addEventListener("focusout", () => (typedIn = null));
  addEventListener("popstate", (event) => {
    [state, typedIn] = [parsed(location.hash), null];
    redraw();
    // On an entry that was seen before, the browser itself returns to where the reader was.
    if (!event.state) revealPlace();
    history.replaceState("seen", "");
  });
  for (const link of document.querySelectorAll("a[data-place]")) {
    link.onclick = (event) => {
      event.preventDefault();
      go({ at: link.hash.slice(1) });
      reveal(byId(state.at), "start");
    };
  }
  for (const button of document.querySelectorAll(".copy")) {
    button.onclick = copyLink;
    views.push(() => (button.textContent = "Copy link"));
  }
  redraw();
  revealPlace();
  history.replaceState("seen", "");
}
