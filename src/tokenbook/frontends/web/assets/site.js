// Keeps the screen up to date, and makes its controls change the address.
import { patch } from "./patch.js";

const POLL_MS = 300;
const TROUBLE_POLL_MS = 2000;
const SILENCE_MS = 4000;
const SEARCH_MS = 200;
const DATE_MS = 1000; // every digit of a month or a day makes a whole date

const screen = document.getElementById("screen");
const on = (type, selector, act, options) =>
  screen.addEventListener(
    type,
    (event) => {
      const found = event.target.closest(selector);
      if (found) act(found, event);
    },
    options,
  );

// Drawing. One request runs at a time, and each change starts from the view that the last one left.

let queue = Promise.resolve(true);
let changes = 0; // that the reader has made, and the screen does not show yet
let isRefreshing = false;
let waitsForSelection = false;
let shownQuery = location.search;

async function load(address) {
  const response = await fetch(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("screen")) throw new Error("refused");
  return { page, isRefused: !response.ok };
}

async function show(page) {
  document.title = page.title;
  await patch(document.getElementById("menu"), page.getElementById("menu"));
  waitsForSelection = !(await patch(screen, page.getElementById("screen")));
  markState();
}

function markState() {
  screen.ariaBusy = changes ? "true" : null;
  // Until a change is drawn, a download would be of the view before it.
  for (const link of screen.querySelectorAll("[data-of-view]")) {
    const [from, to] = changes ? ["href", "data-href"] : ["data-href", "href"];
    if (link.hasAttribute(from)) link.setAttribute(to, link.getAttribute(from));
    link.removeAttribute(from);
  }
  for (const table of screen.querySelectorAll("[data-sorts]")) {
    const { sorts, sorted, order } = table.dataset;
    for (const head of table.querySelectorAll("thead th")) {
      head.firstElementChild.disabled = !sorts.split(" ").includes(head.dataset.key);
      if (sorted && head.dataset.key === sorted) head.setAttribute("aria-sort", `${order}ending`);
    }
  }
}

function sayMistake(control, message = "") {
  if (!control?.form) return;
  const place = control.form.querySelector(".mistake");
  place.textContent = message;
  for (const one of control.form.elements) one.ariaInvalid = null;
  if (!message) return;
  control.ariaInvalid = "true";
  control.setAttribute("aria-describedby", place.id);
}

// `edit` changes the address's options. Gives whether the screen now shows the result.
function change(edit, control, replacesHistory = false) {
  const apply = async () => {
    const options = new URLSearchParams(screen.dataset.query);
    options.delete("page");
    edit(options);
    const address = `${location.pathname}?${options}`;
    const { page, isRefused } = await load(address);
    const mistake = page.getElementById("mistake");
    if (control && mistake && (isRefused || control.name === "where")) {
      sayMistake(control, `${mistake.textContent} The view has not changed.`);
      return false;
    }
    sayMistake(control);
    history[replacesHistory ? "replaceState" : "pushState"](null, "", address);
    shownQuery = location.search;
    await show(page);
    return true;
  };
  changes += 1;
  markState();
  const applied = queue.then(apply).catch(() => false);
  queue = applied.finally(() => {
    changes -= 1;
    markState();
  });
  return applied;
}

function refresh() {
  isRefreshing = true;
  queue = queue
    .then(async () => show((await load(location.href)).page))
    .catch(() => {}) // `follow` tells the reader if the server has gone
    .then(() => !(isRefreshing = false));
}

function showTrouble(name) {
  for (const one of document.querySelectorAll("#trouble p")) one.hidden = one.id !== name;
}

// Asking costs the server almost nothing, and holds none of a browser's few connections.
async function follow() {
  let trouble = "";
  try {
    if (!document.hidden) {
      const response = await fetch("/state", { signal: AbortSignal.timeout(SILENCE_MS) });
      const { version } = await response.json();
      const isFreed = waitsForSelection && getSelection().isCollapsed;
      const isBehind = version !== screen.dataset.version || screen.querySelector("[data-behind]");
      if ((isBehind || isFreed) && !changes && !isRefreshing) refresh();
    }
  } catch (error) {
    trouble = error instanceof DOMException ? "silent" : "stopped";
  }
  showTrouble(trouble);
  setTimeout(follow, trouble === "stopped" ? TROUBLE_POLL_MS : POLL_MS);
}

// Controls

const set = (options, name, value) => (value.trim() ? options.set(name, value) : options.delete(name));

let typing = null; // what will be done when the reader stops typing
function afterTyping(delay, act) {
  clearTimeout(typing?.timer);
  typing = { act, timer: setTimeout(stopTyping, delay) };
}
function stopTyping() {
  const stopped = typing;
  typing = null;
  clearTimeout(stopped?.timer);
  stopped?.act();
}
screen.addEventListener("focusout", stopTyping);

on("change", "select", async (select) => {
  const { name, value } = select;
  const edit = (options) => {
    set(options, name, value);
    if (name === "by" || name === "then") options.delete("order");
  };
  if (await change(edit, select)) return;
  for (const option of select.options) option.selected = option.defaultSelected;
});

on("input", "[type=search]", (field) =>
  afterTyping(SEARCH_MS, () => {
    const isRefining = new URLSearchParams(location.search).has("q");
    change((options) => set(options, "q", field.value), field, isRefining);
  }),
);

// A date that was refused stays in its field, and is tried again with the other one.
function applyDates(field) {
  const fields = [...field.form.querySelectorAll("[type=date]")];
  if (fields.some((one) => !one.validity.valid)) return;
  const edited = () => fields.filter((one) => one.validity.valid && one.value !== one.defaultValue);
  if (!edited().length && !changes) return sayMistake(field);
  change((options) => {
    for (const { name, value } of edited()) set(options, name, value || (name === "since" ? "all" : ""));
  }, field);
}

let lastKeyTime = -Infinity;
on("keydown", "[type=date]", (field, { key, timeStamp }) => {
  lastKeyTime = timeStamp;
  if (key === "Enter") stopTyping();
  else if (typing) afterTyping(DATE_MS, typing.act);
});
on("change", "[type=date]", (field, { timeStamp }) => {
  const isTyped = timeStamp - lastKeyTime < DATE_MS; // and not picked from the calendar
  afterTyping(isTyped ? DATE_MS : 0, () => applyDates(field));
});
on("focusout", "[type=date]", (field) => {
  if (!field.validity.valid) sayMistake(field, "This date is not complete. The view has not changed.");
});

async function addFilter(field) {
  const typed = field.value;
  const isAdded = typed.trim() && (await change((options) => options.append("where", typed), field));
  if (isAdded && field.value === typed) field.value = "";
}

on("submit", "form", (form, event) => {
  event.preventDefault();
  stopTyping();
  if (form.elements.where) addFilter(form.elements.where);
});

let keyOptions = null;
let offered = null;
async function offerValues(field) {
  const { list, value } = field;
  const options = new URLSearchParams(screen.dataset.query);
  options.set("key", value.includes("=") ? value.split("=")[0].trim() : "");
  const address = `${list.dataset.from}?${options}`;
  if (address === offered) return;
  offered = address;
  keyOptions ??= [...list.options];
  const values = await fetch(address).then((response) => response.json()).catch(() => []);
  if (address === offered) list.replaceChildren(...values.map((one) => new Option("", one)), ...keyOptions);
}

on("focusin", "input[list]", (field) => {
  offered = null;
  offerValues(field);
});
on("input", "input[list]", (field, { inputType }) => {
  if (!field.value) sayMistake(field);
  const isPicked = !inputType || inputType === "insertReplacementText";
  if (isPicked && /=./.test(field.value)) addFilter(field);
  else offerValues(field);
});

// Tables and links

on(
  "click",
  "[data-sorts] thead th",
  (head, event) => {
    event.stopPropagation(); // or the shared script would sort this one page
    if (head.firstElementChild.disabled) return;
    const [{ key }, table] = [head.dataset, head.closest("[data-sorts]")];
    change((options) => {
      const { sorted, order } = table.dataset;
      options.set("sort", key);
      set(options, "order", sorted !== key ? "" : order === "asc" ? "desc" : "asc");
    });
  },
  { capture: true },
);

on("click", ".pager a", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { dataset, previousElementSibling: table } = link.parentElement;
  const page = new URL(link.href).searchParams.get(dataset.name);
  await change((options) => options.set(dataset.name, page));
  if (table.getBoundingClientRect().top < 0) table.scrollIntoView();
});

on("click", "tbody tr", (row, event) => {
  if (!event.target.closest("a, button") && getSelection().isCollapsed) row.querySelector("a")?.click();
});

// A link that is clicked during a change is followed afterwards, with the address that it then has.
document.addEventListener(
  "click",
  async (event) => {
    const link = event.target.closest("a");
    if (!link || !changes || link.closest(".pager")) return;
    event.preventDefault();
    let isApplied = true;
    while (changes) isApplied = (await queue) && isApplied;
    if (isApplied && link.isConnected) link.click();
  },
  { capture: true },
);

const markLeaving = (isLeaving) => document.body.classList.toggle("leaving", isLeaving);
document.addEventListener("click", (event) => {
  const isPlain = !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey);
  if (event.target.closest("a[href^='/']:not([download])")) markLeaving(isPlain);
});
addEventListener("pageshow", () => markLeaving(false));
addEventListener("keydown", ({ key }) => key === "Escape" && markLeaving(false));
addEventListener("popstate", () => location.search !== shownQuery && location.reload());
markState();
setTimeout(follow, screen.querySelector("[data-behind]") ? 0 : POLL_MS);
