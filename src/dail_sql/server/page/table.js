import { createButton, html, setChildren } from "./dom.js";
import { formatCell, truncateText } from "./format.js";

const PAGE_SIZE = 200;
const MAX_CELL_LENGTH = 1000;
const collator = new Intl.Collator(undefined, { numeric: true });

export function renderTable({ columns, kinds, rows }) {
  let sortedRows = rows;
  let visibleRowCount = PAGE_SIZE;
  const body = html("tbody", {});
  const showMoreButton = createButton("Show more rows", () => {
    visibleRowCount += PAGE_SIZE;
    renderRows();
  });
  const headings = columns.map((name, columnIndex) =>
    html("th", { scope: "col", class: kinds[columnIndex] }, createButton(name, () => sortByColumn(columnIndex))));

  function sortByColumn(columnIndex) {
    const isDescending = headings[columnIndex].ariaSort === "ascending";
    for (const heading of headings) heading.ariaSort = null;
    headings[columnIndex].ariaSort = isDescending ? "descending" : "ascending";
    const compare = getComparator(kinds[columnIndex]);
    sortedRows = rows.toSorted(({ [columnIndex]: a }, { [columnIndex]: b }) =>
      a === null || b === null ? (a === null) - (b === null) : compare(a, b) * (isDescending ? -1 : 1));
    renderRows();
  }

  function renderRows() {
    const renderCell = (value, columnIndex) =>
      html("td", { class: `${kinds[columnIndex]}${value === null ? " muted" : ""}` },
        truncateText(formatCell(value), MAX_CELL_LENGTH));
    setChildren(body, sortedRows.slice(0, visibleRowCount).map((row) => html("tr", {}, row.map(renderCell))));
    showMoreButton.hidden = visibleRowCount >= rows.length;
  }

  renderRows();
  return html("div", { class: "rows", role: "region", "aria-label": "Rows", tabindex: 0 },
    html("table", {}, html("thead", {}, html("tr", {}, headings)), body), showMoreButton);
}

function getComparator(kind) {
  const compareText = (a, b) => collator.compare(formatCell(a), formatCell(b));
  // Decimals and large integers are strings, and two may convert to the same double.
  return kind === "number" ? (a, b) => a - b || compareText(a, b) * Math.sign(a) : compareText;
}
