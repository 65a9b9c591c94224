// A result's chart and caption, redrawn when its width changes.

import { chooseChart } from "./chart-choice.js";
import { html, setChildren, svg } from "./dom.js";
import { formatCell } from "./format.js";
import { renderBars, renderPlot } from "./plots.js";

export function renderChart(answer) {
  const choice = chooseChart(answer);
  if (!choice) return null;
  const { columns, rows } = answer;
  if (choice.type === "figure") {
    return html("figure", { "data-chart": "figure" },
      html("figcaption", {}, columns[0]), html("p", { class: "figure" }, formatCell(rows[0][0])));
  }

  let measure = choice.measures.at(-1);
  let width = 0;
  const canvas = svg("svg", { role: "img" });
  const groups = Map.groupBy(rows, (row) => (choice.series === undefined ? "" : formatCell(row[choice.series])));

  function drawChart() {
    const filterPlottable = (groupRows) =>
      groupRows.filter((row) => row[measure] !== null && Number.isFinite(+row[measure]));
    const toBar = (row) =>
      ({ label: choice.by.map((columnIndex) => formatCell(row[columnIndex])).join(" · "), y: +row[measure] });
    const toPoint = (row) =>
      ({ label: formatCell(row[choice.x]), x: toCoordinate(row[choice.x]), y: +row[measure] });
    const { height, marks } =
      choice.type === "bars"
        ? renderBars(filterPlottable(rows).map(toBar), width)
        : renderPlot([...groups.values()].map((groupRows) => filterPlottable(groupRows).map(toPoint)),
          width, choice.type === "line");
    canvas.setAttribute("height", height);
    canvas.ariaLabel = `Chart of ${columns[measure]} by ${columns[choice.x]}`;
    setChildren(canvas, marks);
  }

  const measureSelect = html("select", {
    "aria-label": "Column to plot",
    onchange() {
      measure = +measureSelect.value;
      drawChart();
    },
  }, choice.measures.map((columnIndex) =>
    html("option", { value: columnIndex, selected: columnIndex === measure }, columns[columnIndex])));
  const caption = html("figcaption", {},
    html("span", {}, choice.measures.length > 1 ? measureSelect : columns[measure], ` by ${columns[choice.x]}`),
    groups.size > 1 &&
      [...groups.keys()].map((name, seriesIndex) => html("span", { class: `legend-item color-${seriesIndex}` }, name)));
  const figure = html("figure", { "data-chart": choice.type }, caption, canvas);
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width || contentRect.width === width) return;
    width = contentRect.width;
    requestAnimationFrame(drawChart);
  }).observe(figure);
  return figure;
}

/** Converts a number or an ISO date to an axis coordinate. */
function toCoordinate(cell) {
  return cell === null ? NaN : Number.isNaN(+cell) ? Date.parse(cell.replace(" ", "T")) : +cell;
}
