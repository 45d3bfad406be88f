"use strict";
const root = document.documentElement;
const css = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
// Plotly reads tags, entities and %{templates} in its labels.
const asText = (name) => name.replace(/[&<>%]/g, (c) => `&#${c.charCodeAt(0)};`);
const format = ({ unit, digits }) => (unit === "usd" ? "$,.2f" : `,.${digits ?? 0}f`);

function axis(more) {
  return { gridcolor: css("line"), linecolor: css("line"), zeroline: false, automargin: true, ...more };
}

function chart(figure) {
  const { positions, labels, values, colour } = figure;
  const trace = {
    x: positions,
    y: values,
    customdata: labels,
    hovertemplate: `%{customdata}<br><b>%{y:${format(figure)}}</b><extra></extra>`,
    ...(figure.is_level
      ? { mode: values.length > 1 ? "lines" : "markers", line: { color: colour, width: 2 }, fill: "tozeroy", fillcolor: `${colour}26` }
      : { type: "bar", marker: { color: colour, line: { color: colour, width: values.length > 300 ? 1 : 0 } } }),
  };
  const top = 1.12 * (Math.max(...values) || 1);
  const bands = figure.bands
    .map((band, n) => ({ ...band, start: n ? figure.bands[n - 1].end : 0 }))
    .filter((band) => band.start < top);
  const step = Math.ceil(positions.length / 7);
  const everyStep = (_, n) => n % step === 0;
  return [trace, {
    xaxis: axis({ showgrid: false, ticklabelstandoff: 6, tickvals: positions.filter(everyStep), ticktext: labels.filter(everyStep) }),
    yaxis: axis({ range: [0, top], ticklabelstandoff: 6, showgrid: !bands.length, tickprefix: figure.unit === "usd" ? "$" : "" }),
    hovermode: "x",
    shapes: [
      ...bands.map((band) => ({
        type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, y0: band.start, y1: Math.min(band.end, top),
        fillcolor: `${band.colour}24`, line: { width: 0 },
        label: { text: band.name, textposition: "top left", font: { size: 11, color: css("faint") } },
      })),
      ...figure.marks.map((mark) => ({
        type: "line", yref: "paper", x0: mark + 0.5, x1: mark + 0.5, y0: 0, y1: 1,
        line: { color: "#e0503f", width: 1, dash: "dot" },
      })),
    ],
    annotations: figure.marks.map((mark) => ({
      x: mark + 0.5, y: 1, yref: "paper", showarrow: false, font: { size: 11, color: "#e0503f" },
      text: figure.marks.length < 5 ? "▼ compaction" : "▼", xanchor: "left", xshift: -6,
    })),
  }];
}

function shares(figure) {
  const parts = figure.parts.filter(([, amount]) => amount).reverse();
  const places = parts.map((_, n) => n);
  const amounts = parts.map(([, amount]) => amount);
  return [{
    type: "bar", orientation: "h", y: places, x: amounts, width: 0.6, hoverinfo: "skip",
    marker: { color: parts.map(([, , colour]) => colour) },
    texttemplate: `%{x:${format(figure)}}`, textposition: "outside", cliponaxis: false,
  }, {
    xaxis: { visible: false, fixedrange: true, range: [0, 1.3 * Math.max(...amounts, 1e-9)] },
    yaxis: axis({
      showgrid: false, fixedrange: true, ticksuffix: " ", ticklabelstandoff: 6, tickvals: places,
      ticktext: parts.map(([name]) => asText(name.length > 30 ? `${name.slice(0, 29)}…` : name)),
      range: [Math.min(parts.length - 4, 0) - 0.5, parts.length - 0.5],
    }),
  }];
}

function heatMap(figure) {
  return [{
    type: "heatmap", z: figure.counts, y: figure.rows, xgap: 3, ygap: 3, zmin: 0,
    x: figure.counts[0].map((_, hour) => String(hour).padStart(2, "0")),
    colorscale: [[0, css("page")], [1, css("accent")]], colorbar: { thickness: 8, outlinewidth: 0 },
    hovertemplate: "%{y} %{x}:00<br><b>%{z:,d}</b> responses<extra></extra>",
  }, {
    xaxis: axis({ type: "category", showgrid: false, showline: false, ticks: "" }),
    yaxis: axis({ autorange: "reversed", showgrid: false, showline: false, ticks: "", ticklabelstandoff: 6 }),
  }];
}

function intervals(figure) {
  const rows = figure.rows;
  const colour = ([, , , , verdict]) => ({ lower: "#4cb86b", higher: "#e0503f" })[verdict] ?? css("faint");
  return [{
    mode: "markers", y: rows.map(([name]) => name), x: rows.map(([, value]) => value),
    marker: { size: 12, color: rows.map(colour) }, hovertemplate: "%{y} <b>%{x:+.1%}</b><extra></extra>",
    error_x: {
      symmetric: false, color: css("faint"),
      array: rows.map(([, value, , high]) => (high ?? value) - value),
      arrayminus: rows.map(([, value, low]) => value - (low ?? value)),
    },
  }, {
    xaxis: axis({ tickformat: "+.0%", rangemode: "tozero", zeroline: true, zerolinecolor: css("ink") }),
    yaxis: axis({ autorange: "reversed", showgrid: false, ticklabelstandoff: 6 }),
  }];
}

function draw(theme) {
  root.dataset.theme = theme;
  for (const plot of document.querySelectorAll(".plot")) {
    const figure = JSON.parse(plot.nextElementSibling.textContent);
    const [trace, layout] = { Chart: chart, Shares: shares, HeatMap: heatMap, Intervals: intervals }[figure.kind](figure);
    Plotly.react(plot, [trace], {
      margin: { l: 8, r: 12, t: 12, b: 8 }, paper_bgcolor: "transparent", plot_bgcolor: "transparent",
      font: { color: css("faint"), family: getComputedStyle(document.body).fontFamily }, ...layout,
    }, { responsive: true, displayModeBar: false });
  }
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const isLabel = header.classList.contains("label");
  const was = header.getAttribute("aria-sort");
  const sign = (was ? was === "ascending" : !isLabel) ? -1 : 1;
  const text = (row) => row.cells[header.cellIndex].textContent;
  const number = (row) => parseFloat(text(row).replace(/[^-\d. ]/g, ""));
  const order = isLabel
    ? (a, b) => sign * text(a).localeCompare(text(b))
    // What is unknown goes last, either way.
    : (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  body.append(...[...body.rows].sort(order));
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sortBy(header));
document.getElementById("theme").addEventListener("click", () => draw(root.dataset.theme === "dark" ? "light" : "dark"));
draw(matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
