// Keeps the screen up to date, and makes its controls act at once.
import { patch } from "./patch.js";

const POLL_MS = 300;
const STOPPED_POLL_MS = 3000;
const TYPING_MS = 200;

const screen = document.getElementById("screen");
const stopped = document.querySelector("#stopped p");
let latestRequest = 0;
let waitsForSelection = false;
let shownQuery = location.search;

async function redraw() {
  const request = ++latestRequest;
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (request !== latestRequest) return;
  if (!page.getElementById("screen")) throw new Error("refused");
  document.title = page.title;
  await patch(document.getElementById("menu"), page.getElementById("menu"));
  waitsForSelection = !(await patch(screen, page.getElementById("screen")));
  markSorted();
}

async function isBehind() {
  const { version } = await (await fetch("/state")).json();
  const isFreed = waitsForSelection && getSelection().isCollapsed;
  return version !== screen.dataset.version || isFreed || screen.querySelector("[data-behind]");
}

// Asking costs the server almost nothing, and holds none of a browser's few connections.
async function follow() {
  try {
    if (!document.hidden) {
      if (await isBehind()) await redraw();
      stopped.hidden = true;
    }
  } catch {
    stopped.hidden = false;
  }
  setTimeout(follow, stopped.hidden ? POLL_MS : STOPPED_POLL_MS);
}

function go(address, replaces = false) {
  history[replaces ? "replaceState" : "pushState"](null, "", address);
  shownQuery = location.search;
  screen.setAttribute("aria-busy", "true");
  redraw().catch(() => (stopped.hidden = false));
}

function send(form, replaces) {
  const filled = [...new FormData(form)].filter(([, value]) => value.trim());
  const query = new URLSearchParams(filled).toString();
  go(form.getAttribute("action") + (query && `?${query}`), replaces);
}

// The server sorts a table that has several pages, and knows one order for each column.
function markSorted() {
  for (const table of screen.querySelectorAll("[data-sorted]")) {
    for (const head of table.querySelectorAll("thead th")) {
      if (head.dataset.key === table.dataset.sorted) head.setAttribute("aria-sort", table.dataset.order);
    }
  }
}

screen.addEventListener(
  "click",
  (event) => {
    const head = event.target.closest("[data-sorts] thead th");
    if (!head) return;
    event.stopPropagation();
    const address = JSON.parse(head.closest("[data-sorts]").dataset.sorts)[head.dataset.key];
    if (address) go(address);
  },
  { capture: true },
);

screen.addEventListener("click", (event) => {
  if (event.target.closest("a, button") || !getSelection().isCollapsed) return;
  event.target.closest("tbody tr")?.querySelector("a")?.click();
});

screen.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target);
  for (const typed of event.target.querySelectorAll("input[list]")) typed.value = "";
});

screen.addEventListener("change", ({ target }) => {
  // While a year is being typed, the date passes through the first centuries.
  const isDate = target.matches("[type=date]") && !target.value.startsWith("0");
  if (isDate || target.matches("select")) send(target.form);
});

let typing;
screen.addEventListener("input", ({ target }) => {
  if (!target.matches("[type=search]")) return;
  clearTimeout(typing);
  typing = setTimeout(() => send(target.form, new URLSearchParams(location.search).has("q")), TYPING_MS);
});

addEventListener("popstate", () => location.search !== shownQuery && location.reload());
markSorted();
setTimeout(follow, screen.querySelector("[data-behind]") ? 0 : POLL_MS);
