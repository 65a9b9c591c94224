// The list of saved examples.

import { getJson, postJson } from "./api.js";
import { $, announceStatus, createButton, html, renderError, setChildren } from "./dom.js";
import { openExampleDialog, renderExample } from "./example-dialog.js";
import { formatCount } from "./format.js";

const MAX_VISIBLE_EXAMPLES = 100;
const UNLISTED_NOTICE = "Saved, but not listed: the example names an excluded table or column.";
const list = $("#examples .list");
const searchInput = $("#examples input");
let savedExamples = [];

searchInput.oninput = renderList;
$("#add-example").onclick = () => editExample({});

/** Returns null, and shows the error, if the request fails. */
export async function loadExamples() {
  try {
    savedExamples = await getJson("examples");
    renderList();
    return savedExamples;
  } catch (error) {
    setChildren(list, renderError(error.message));
    return null;
  }
}

/** `expected` is the saved version being edited; without it, the dialog adds an example. */
export function editExample(initial, { expected, onSaved } = {}) {
  async function handleSaved({ question, sql }) {
    const normalizeQuestion = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
    const isSavedExample = (other) =>
      other.sql === sql.trim() && normalizeQuestion(other.question) === normalizeQuestion(question);
    const examples = await loadExamples();
    if (examples && !examples.some(isSavedExample)) list.prepend(html("p", { class: "muted" }, UNLISTED_NOTICE));
    announceStatus("Example saved.");
    onSaved?.();
  }
  openExampleDialog(initial, { expected, onSaved: handleSaved, onConflict: loadExamples });
}

function renderList() {
  const searchText = searchInput.value.trim().toLowerCase();
  const matches = savedExamples.filter(({ question, sql }) => `${question} ${sql}`.toLowerCase().includes(searchText));
  const omittedCount = matches.length - MAX_VISIBLE_EXAMPLES;
  const emptyMessage = savedExamples.length
    ? "No example matches."
    : "None yet. Save a good answer, and similar questions will learn from it.";
  searchInput.hidden = !savedExamples.length;
  setChildren(list,
    html("ul", {}, matches.slice(0, MAX_VISIBLE_EXAMPLES).map(renderListItem)),
    omittedCount > 0 &&
      html("p", { class: "muted" }, `${formatCount(omittedCount, "more example")}: search to narrow.`),
    !matches.length && html("p", { class: "muted" }, emptyMessage));
}

function renderListItem(example) {
  async function confirmRemoval() {
    if (!confirm(`Remove this example?\n\n${example.question}`)) return;
    const error = await postJson("examples/remove", { question: example.question, expected: example })
      .then(() => null, (error) => error);
    await loadExamples();
    if (error) list.prepend(renderError(error.message));
    $("#add-example").focus();
  }
  return html("li", { class: "example" },
    renderExample(example),
    html("div", { class: "actions" },
      createButton("Edit", () => editExample(example, { expected: example }), { class: "plain" }),
      createButton("Remove", confirmRemoval, { class: "plain" })));
}
