"use strict";
// Every listener is on the document, so any part of a page may be replaced at any time.
(() => {
  const root = document.documentElement;
  const on = (type, selector, act) =>
    document.addEventListener(type, (event) => {
      const found = event.target.closest?.(selector);
      if (found) act(found, event);
    });
  const make = (name, className, ...content) => {
    const element = Object.assign(document.createElement(name), { className });
    element.append(...content);
    return element;
  };

  // The theme

  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  let chosenTheme = null;
  try {
    chosenTheme = localStorage.getItem("tokenbook-theme");
  } catch {
    // A browser may refuse storage. The choice then lasts as long as the page.
  }

  function showTheme() {
    root.dataset.theme = chosenTheme ?? (systemDark.matches ? "dark" : "light");
    document.getElementById("theme")?.setAttribute("aria-pressed", root.dataset.theme === "dark");
  }

  on("click", "#theme", () => {
    chosenTheme = root.dataset.theme === "dark" ? "light" : "dark";
    showTheme();
    try {
      localStorage.setItem("tokenbook-theme", chosenTheme);
    } catch {
      // As above.
    }
  });
  systemDark.addEventListener("change", showTheme);
  showTheme();

  // Sorting

  const orders = new Map();
  const collator = new Intl.Collator(undefined, { numeric: true });

  // The same table has the same key after it has been replaced.
  function keyOf(table) {
    const within = table.closest("section[id], main");
    const alike = [...within.querySelectorAll(".table table")].filter(
      (other) => other.tHead.textContent === table.tHead.textContent,
    );
    return [location.pathname, within.id, table.tHead.textContent, alike.indexOf(table)].join();
  }

  function sort(table, { column, sign }) {
    const heads = [...table.tHead.rows[0].cells];
    const rows = [...table.tBodies[0].rows];
    const hasValues = rows.some((row) => "value" in row.cells[column].dataset);
    const read = (cell) => (hasValues ? parseFloat(cell.dataset.value) : cell.textContent);
    const compare = hasValues
      ? // What is unknown goes last, either way.
        (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) || 0
      : (a, b) => sign * collator.compare(a, b);
    const sorted = rows.map((row) => [read(row.cells[column]), row]).sort(([a], [b]) => compare(a, b));
    for (const [, row] of sorted) table.tBodies[0].append(row);
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  }

  on("click", ".table th:has(button)", (head) => {
    const table = head.closest("table");
    const was = head.getAttribute("aria-sort");
    const descends = was ? was === "ascending" : !head.classList.contains("label");
    const order = { column: head.cellIndex, sign: descends ? -1 : 1 };
    orders.set(keyOf(table), order);
    sort(table, order);
  });

  // Fitting

  const fitted = new WeakMap(); // a table's card, to the width and the titles that it was fitted for

  function fit(card) {
    const box = card.firstElementChild;
    const heads = [...card.querySelector("thead tr").cells].map((head) => head.textContent);
    const shape = [card.clientWidth, heads].join();
    // New rows only tighten a table, so that it does not change shape under the reader.
    if (fitted.get(card) !== shape) delete card.dataset.fit;
    fitted.set(card, shape);
    const overflows = () => box.scrollWidth > box.clientWidth;
    if (!card.dataset.fit && overflows()) card.dataset.fit = "tight";
    if (overflows()) card.dataset.fit = "lines";
    if (card.dataset.fit !== "lines") return;
    for (const cell of card.querySelectorAll(":is(tbody, tfoot) td")) {
      const isNamed = cell.matches(".key.label") || !heads[cell.cellIndex];
      if (isNamed) delete cell.dataset.title;
      else cell.dataset.title = heads[cell.cellIndex];
    }
  }

  const fitAll = () => document.querySelectorAll(".table").forEach(fit);
  addEventListener("resize", fitAll);
  document.addEventListener("toggle", fitAll, { capture: true });

  // Tooltips

  const tip = make("div", "tip");
  const cursor = make("div", "cursor");
  tip.setAttribute("role", "status");
  tip.hidden = true;
  let point = null; // the chart that is being read, and its row
  let owner = null;

  function hideTip() {
    tip.hidden = true;
    cursor.remove();
    point = owner = null;
  }

  function showTip(element, content, x, y) {
    owner = element;
    tip.replaceChildren(...content);
    tip.hidden = false;
    const { width, height } = tip.getBoundingClientRect();
    const left = x + width + 22 > root.clientWidth ? x - width - 14 : x + 14;
    tip.style.left = `${Math.max(8, left) + scrollX}px`;
    tip.style.top = `${Math.max(8, Math.min(y, innerHeight - height - 8)) + scrollY}px`;
  }

  function showName(element) {
    hideTip();
    const box = element.getBoundingClientRect();
    showTip(element, [element.dataset.tip], box.left, box.bottom + 6);
  }

  const placesOf = (plot) => plot.dataset.places.split(" ").map(Number);
  const rowOf = ({ plot, index }) => plot.parentElement.querySelector(`tr[data-point="${index}"]`);

  function showPoint(plot, index) {
    point = { plot, index };
    const row = rowOf(point);
    const heads = row.closest("table").tHead.rows[0].cells;
    const colours = plot.dataset.colours?.split(" ") ?? [];
    const [when, ...figures] = row.cells;
    const lines = figures.flatMap((cell, n) => {
      if (!cell.textContent) return [];
      if (cell.classList.contains("label")) return make("p", "", cell.textContent);
      const name = make("span", "", heads[n + 1].textContent);
      if (colours[n]) name.prepend(make("i", "swatch"));
      if (colours[n]) name.firstChild.style.background = colours[n];
      return make("p", "", name, " ", make("b", "", cell.textContent));
    });
    const box = plot.getBoundingClientRect();
    const place = placesOf(plot)[index];
    cursor.style.left = `${100 * place}%`;
    if (cursor.parentElement !== plot) plot.append(cursor);
    plot.classList.toggle("linked", Boolean(when.querySelector("a")));
    showTip(plot, [make("strong", "", when.textContent), ...lines], box.left + place * box.width, box.top);
  }

  // Gives the distance to the nearest point, in pixels.
  function pointAt(plot, event) {
    const box = plot.getBoundingClientRect();
    const distances = placesOf(plot).map((place) => Math.abs(box.left + place * box.width - event.clientX));
    const nearest = Math.min(...distances);
    showPoint(plot, distances.indexOf(nearest));
    return nearest;
  }

  const followPoint = () => point && rowOf(point).cells[0].querySelector("a")?.click();

  on("pointermove", "html", (_, event) => {
    if (event.pointerType === "touch") return;
    const plot = event.target.closest(".plot");
    const named = event.target.closest("[data-tip]");
    if (plot) pointAt(plot, event);
    else if (named) showName(named);
    else hideTip();
  });
  on("click", "html", (_, event) => {
    if (event.target.closest("[data-tip]:not(a)")) showName(event.target.closest("[data-tip]"));
    else if (!event.target.closest(".plot")) hideTip();
  });
  on("click", ".plot", (plot, event) => {
    if (pointAt(plot, event) < 12 || event.target.matches(".amount")) followPoint();
  });
  on("focusin", "[data-tip]", showName);
  on("focusin", ".plot:focus-visible", (plot) => showPoint(plot, placesOf(plot).length - 1));
  on("focusout", ".plot, [data-tip]", hideTip);
  on("keydown", "html", (_, event) => event.key === "Escape" && hideTip());
  on("keydown", ".plot", (plot, event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") return followPoint();
    const last = placesOf(plot).length - 1;
    const now = point?.plot === plot ? point.index : last;
    const next = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    showPoint(plot, Math.max(0, Math.min(next, last)));
  });

  // Snippets

  on("click", ".copy", async (button) => {
    const snippet = button.parentElement.querySelector("pre");
    try {
      await navigator.clipboard.writeText(snippet.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(snippet);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });

  // What the reader chose outlasts the part of the page that it was chosen in.

  const opened = new Set();
  const figureKey = (details) => location.pathname + details.parentElement.querySelector("strong").textContent;
  on("click", ".chart summary", ({ parentElement: details }) =>
    details.open ? opened.delete(figureKey(details)) : opened.add(figureKey(details)),
  );

  function restore() {
    if (owner && !owner.isConnected) hideTip();
    fitAll();
    for (const table of orders.size ? document.querySelectorAll(".table table") : []) {
      const order = !table.querySelector("[aria-sort]") && orders.get(keyOf(table));
      if (order) sort(table, order);
    }
    for (const details of opened.size ? document.querySelectorAll(".chart details") : []) {
      if (opened.has(figureKey(details))) details.open = true;
    }
  }

  function markContents() {
    const links = [...document.querySelectorAll(".contents a")];
    const top = (link) => document.getElementById(link.getAttribute("href").slice(1))?.getBoundingClientRect().top;
    const current = links.findLast((link) => top(link) < innerHeight / 3) ?? links[0];
    for (const link of links) link.ariaCurrent = link === current ? "true" : null;
  }

  addEventListener("scroll", markContents, { passive: true });
  addEventListener("DOMContentLoaded", () => {
    document.body.append(tip);
    showTheme();
    fitAll();
    markContents();
    new MutationObserver(restore).observe(document.querySelector("main"), { childList: true, subtree: true });
  });
})();
