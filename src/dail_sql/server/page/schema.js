// The schema browser.

import { $, html, setChildren } from "./dom.js";
import { formatCount } from "./format.js";

const MAX_VISIBLE_TABLES = 200;
const MAX_EXPANDED_TABLES = 6;

export function showSchema(tables) {
  const searchInput = $("#schema input");
  searchInput.oninput = () => {
    const matchesSearch = ({ name }) => name.toLowerCase().includes(searchInput.value.trim().toLowerCase());
    const matchingTables = tables
      .map((table) => (matchesSearch(table) ? table : { ...table, columns: table.columns.filter(matchesSearch) }))
      .filter((table) => table.columns.length);
    const omittedCount = matchingTables.length - MAX_VISIBLE_TABLES;
    setChildren($("#schema .list"),
      matchingTables.slice(0, MAX_VISIBLE_TABLES)
        .map((table) => renderTableEntry(table, matchingTables.length <= MAX_EXPANDED_TABLES)),
      omittedCount > 0 &&
        html("p", { class: "muted" }, `${formatCount(omittedCount, "more table")}: search to narrow.`),
      !matchingTables.length && html("p", { class: "muted" }, "No table or column matches."));
  };
  searchInput.oninput();
}

function renderTableEntry(table, open) {
  return html("details", { open },
    html("summary", {}, table.name, table.view && html("span", { class: "muted" }, "view")),
    html("ul", {},
      table.comment && html("li", { class: "muted" }, table.comment), table.columns.map(renderColumnEntry)));
}

function renderColumnEntry({ name, type, comment, primary_key, references }) {
  const details = [primary_key && "key", references ? `→ ${references}` : type.toLowerCase()];
  return html("li", {},
    html("span", {}, name),
    html("span", {}, details.filter(Boolean).join(references ? " " : " · ")),
    comment && html("p", { class: "muted small" }, comment));
}
