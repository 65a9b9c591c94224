// The dialog that adds or edits an example, and resolves a conflict with a newer version.

import { postJson } from "./api.js";
import { $, html, setChildren } from "./dom.js";

const FIELD_NAMES = ["question", "sql", "note"];
const dialog = $("#example-dialog");
const form = $("form", dialog);
const fields = form.elements;

fields.close.onclick = () => dialog.close();
fields.question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};

export const renderExample = ({ question, sql, note }) => [
  html("p", { dir: "auto" }, question),
  html("code", {}, sql),
  note && html("p", { class: "muted small", dir: "auto" }, note),
];

/**
 * `expected` is the saved version being edited; without it, the dialog adds an example.
 * `onSaved` receives the saved fields. `onConflict` is called after an HTTP 409.
 */
export function openExampleDialog(initial, { expected, onSaved, onConflict }) {
  for (const name of FIELD_NAMES) fields[name].value = initial[name] ?? "";
  const displayed = Object.fromEntries(new FormData(form));
  let isSaving = false;

  /** A text area normalises line endings, so an untouched field keeps its initial value. */
  function readFields() {
    return Object.fromEntries([...new FormData(form)].map(([name, value]) =>
      [name, value === displayed[name] ? (initial[name] ?? "") : value]));
  }

  /** Replaces `version`, or adds an example if it is null. The server checks both atomically. */
  async function saveExample(version) {
    if (isSaving || !form.reportValidity()) return;
    isSaving = true;
    const example = readFields();
    if (!example.note && !expected) delete example.note; // Keeps the note of a replaced duplicate.
    showError();
    try {
      await (version
        ? postJson("examples/edit", { ...example, expected: version })
        : postJson("examples", { ...example, overwrite: false }));
      await onSaved(example);
      if (form.onsubmit === handleSubmit) dialog.close();
    } catch (error) {
      // The dialog may have been closed, or reopened for another example, during the request.
      if (form.onsubmit !== handleSubmit || !dialog.open) {
        alert(`The example was not saved. ${error.message}`);
        return;
      }
      showError(error.message, error.conflict?.current);
      if (!error.conflict) return;
      offerResolution(error.conflict, version);
      onConflict();
    } finally {
      isSaving = false;
    }
  }

  function offerResolution({ reason, current }, version) {
    // An edit that collides with a second example has no resolution: the user rewords one.
    const canReplace = current && (reason === "changed" || !version);
    fields.resolve.hidden = !(canReplace || reason === "removed");
    fields.resolve.onclick = () => saveExample(current);
    setChildren(fields.resolve, canReplace ? "Replace that version" : "Add as a new example");
  }

  function handleSubmit(event) {
    event.preventDefault();
    saveExample(expected);
  }

  form.onsubmit = handleSubmit;
  showError();
  dialog.showModal();
}

function showError(message, conflictingExample) {
  setChildren($(".error", form), message);
  const preview = setChildren($(".conflict", form), conflictingExample && renderExample(conflictingExample));
  preview.hidden = !conflictingExample;
  fields.resolve.hidden = true;
}
