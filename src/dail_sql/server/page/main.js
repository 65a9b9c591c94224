// The entry point: layout controls and conversation state. The server stores no conversation.

import { getJson } from "./api.js";
import { $, createButton, renderError, setChildren } from "./dom.js";
import { loadExamples } from "./examples.js";
import { formatCount } from "./format.js";
import { showSchema } from "./schema.js";
import { Turn } from "./turn.js";

const MAX_HISTORY_TURNS = 6;
const MAX_SUGGESTIONS = 3;
const questionInput = $("#question");
let turns = [];

async function submitQuestion(question) {
  if (!question.trim() || turns.some((turn) => turn.isBusy)) return;
  const history = turns.filter((turn) => turn.sql).slice(-MAX_HISTORY_TURNS);
  const reply = turns.at(-1)?.clarification ? question.trim() : undefined;
  if (!reply) turns.push(new Turn(question.trim(), updateControls));
  const turn = turns.at(-1);
  $("#turns").append(turn.node);
  questionInput.value = "";
  questionInput.focus();
  const pendingAnswer = turn.fetchAnswer(history.map(({ question, sql }) => ({ question, sql })), reply);
  turn.node.scrollIntoView();
  await pendingAnswer;
  const hasFailed = !turn.sql && !turn.clarification;
  if (hasFailed && !questionInput.value && turns.includes(turn)) questionInput.value = turn.question; // For a retry.
  // The chart's height is final after two animation frames.
  requestAnimationFrame(() => requestAnimationFrame(() => turn.node.scrollIntoView()));
}

function updateControls() {
  const isBusy = turns.some((turn) => turn.isBusy);
  if (!isBusy && document.activeElement === $("#cancel")) questionInput.focus();
  $("#ask").hidden = isBusy;
  $("#cancel").hidden = !isBusy;
  $("#welcome").hidden = turns.length > 0;
  if (turns.at(-1)?.clarification) questionInput.placeholder = "Reply to the question above";
  else questionInput.placeholder = turns.some((turn) => turn.sql) ? "Ask a follow-up" : "Ask a question";
}

const cancelRequests = () => turns.forEach((turn) => turn.cancel());

$("#question-form").onsubmit = (event) => {
  event.preventDefault();
  submitQuestion(questionInput.value);
};
questionInput.onkeydown = (event) => {
  // During IME composition, Enter selects a candidate and must not submit.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) $("#question-form").onsubmit(event);
};
document.onkeydown = (event) => {
  if ($("dialog[open]") || event.isComposing) return;
  if (event.key === "Escape") cancelRequests();
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    questionInput.focus();
  }
};
$("#cancel").onclick = cancelRequests;
$("#new-conversation").onclick = () => {
  cancelRequests();
  turns = [];
  setChildren($("#turns"));
  updateControls();
  $("#browse").ariaExpanded = "false";
  questionInput.focus();
};
$("#browse").onclick = ({ target }) => {
  target.ariaExpanded = String(target.ariaExpanded !== "true");
};
const tabs = document.querySelectorAll(".tabs button");
for (const tab of tabs) {
  tab.onclick = () => {
    for (const other of tabs) {
      other.ariaPressed = String(other === tab);
      $(`#${other.getAttribute("aria-controls")}`).hidden = other !== tab;
    }
  };
}

try {
  const [{ dialect, tables }, examples] = await Promise.all([getJson("schema"), loadExamples()]);
  showSchema(tables);
  const questions = examples?.length
    ? examples.map((example) => example.question)
    : tables.map((table) => `How many rows are in ${table.name}?`);
  setChildren($("#suggestions"),
    questions.slice(0, MAX_SUGGESTIONS).map((question) => createButton(question, () => submitQuestion(question))));
  const databaseSummary = setChildren($("#database-summary"), `${dialect} · ${formatCount(tables.length, "table")}`);
  databaseSummary.append(` · ${(await getJson("health")).model}`);
} catch (error) {
  setChildren($("#suggestions"), renderError(error.message));
}
