// The SQL editor: a transparent text area over a syntax-highlighted copy of its text.

import { html, setChildren } from "./dom.js";

const KEYWORDS = `select distinct from where group by having order limit offset join left right full
  inner outer cross on using as and or not in is null like ilike between exists case when then else
  end union all intersect except with recursive asc desc over partition cast`.split(/\s+/);
const TOKEN_PATTERN = new RegExp(
  String.raw`(?<comment>--.*)|(?<literal>'[^']*'|\b\d+(?:\.\d+)?\b)|(?<name>"[^"]*")` +
    String.raw`|(?<keyword>\b(?:${KEYWORDS.join("|")})\b)`,
  "gi",
);

export function createSqlEditor(sql, onRun, onInput) {
  const highlightLayer = html("pre", { class: "code", "aria-hidden": "true" });
  const input = html("textarea", {
    class: "code",
    "aria-label": "SQL",
    spellcheck: "false",
    autocapitalize: "off",
    oninput() {
      updateHighlighting();
      onInput();
    },
    onkeydown(event) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) onRun();
    },
  });
  function updateHighlighting() {
    setChildren(highlightLayer, highlightSql(input.value), "\n");
  }
  input.value = sql;
  updateHighlighting();
  return { node: html("div", { class: "editor" }, highlightLayer, input), input };
}

function highlightSql(sql) {
  const parts = [];
  let end = 0;
  for (const token of sql.matchAll(TOKEN_PATTERN)) {
    const kind = Object.keys(token.groups).find((name) => token.groups[name]);
    parts.push(sql.slice(end, token.index), html("span", { class: kind }, token[0]));
    end = token.index + token[0].length;
  }
  return [parts, sql.slice(end)];
}
