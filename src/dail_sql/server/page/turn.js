// One conversation turn: its progress indicator, SQL, rows, chart and explanation.

import { askQuestion, postJson, runSql } from "./api.js";
import { renderChart } from "./chart.js";
import { announceStatus, createButton, html, renderError, setChildren } from "./dom.js";
import { createSqlEditor } from "./editor.js";
import { editExample } from "./examples.js";
import { renderExplanation } from "./explanation.js";
import { formatCost, formatCount } from "./format.js";
import { renderTable } from "./table.js";

const STEP_LABELS = {
  wait: "Waiting in line",
  link: "Choosing tables and examples",
  profile: "Profiling the data",
  prefix: "Reading the table definitions",
  draft: "Writing a draft",
  answer: "Writing the query",
  run: "Running the query",
  repair: "Repairing the query",
  vote: "Asking again, to compare",
};
const MAX_SIDE_BY_SIDE_COLUMNS = 3;

export class Turn {
  /** The last SQL that succeeded, sent as history with a follow-up question. */
  sql = null;
  /** The model's question, while it waits for the user's reply. */
  clarification = null;
  #abortController = null;
  #editor = null;
  #lastRun = { sql: null, hasFailed: false };
  #staleNotice = html("p", { class: "muted small", hidden: true }, "The SQL was edited. Run it to update the result.");
  #progress = html("p", { class: "progress", hidden: true });
  #result = html("div", { class: "result" });
  #statistics = html("span", { class: "statistics muted small" });
  #runButton = createButton("Run", () => this.#runEditorSql(), { title: "Ctrl+Enter" });
  #downloadButton = createButton("Download CSV", () => this.#downloadCsv());
  #saveButton = createButton("Save as example", () =>
    editExample({ question: this.question, sql: this.#editorSql },
      { onSaved: () => setChildren(this.#saveButton, "Saved ✓") }));

  /** `onBusyChange` is called when a request starts or ends. */
  constructor(question, onBusyChange) {
    this.question = question;
    this.onBusyChange = onBusyChange;
    this.node = html("article", {}, html("h2", { dir: "auto" }, question), this.#progress, this.#result);
  }

  get isBusy() {
    return this.#abortController !== null;
  }

  get #editorSql() {
    return this.#editor.input.value;
  }

  cancel() {
    this.#abortController?.abort();
  }

  /** With a `reply` to `clarification`, continue this turn. */
  fetchAnswer(history, reply) {
    return this.#runTask("Asking", async (signal) => {
      const clarification = reply && { question: this.clarification, reply };
      const answer = await askQuestion({ question: this.question, history, clarification }, signal,
        (step) => this.#showProgress(STEP_LABELS[step] ?? step));
      if (reply) {
        this.#progress.before(renderClarification(this.clarification), html("p", { class: "reply", dir: "auto" }, reply));
        this.question = answer.question;
      }
      this.clarification = answer.clarification;
      if (answer.clarification) {
        const skip = () => {
          this.clarification = null;
          this.#result.querySelector("button").remove();
          this.onBusyChange();
        };
        setChildren(this.#result, renderClarification(answer.clarification), createButton("Skip", skip));
        announceStatus(answer.clarification);
        return;
      }
      if (answer.sql) {
        this.#editor = createSqlEditor(answer.sql, () => this.#runEditorSql(), () => this.#updateActions());
        this.#lastRun = { sql: this.#editorSql, hasFailed: Boolean(answer.error) };
        const actions = html("div", { class: "actions" },
          this.#runButton, this.#downloadButton, this.#saveButton, this.#statistics);
        this.#progress.before(this.#editor.node, actions, this.#staleNotice);
      }
      this.#showAnswer(answer);
      if (answer.prompt || answer.saved) this.node.append(renderExplanation(answer));
    });
  }

  #runEditorSql() {
    this.#runTask(STEP_LABELS.run, async (signal) => {
      const sql = this.#editorSql;
      const answer = await runSql(sql, signal);
      this.#lastRun = { sql, hasFailed: Boolean(answer.error) };
      this.#showAnswer(answer);
    });
  }

  #downloadCsv() {
    this.#runTask("Exporting every row", async (signal) => {
      const href = URL.createObjectURL(await (await postJson("csv", { sql: this.#editorSql }, signal)).blob());
      html("a", { href, download: "result.csv" }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  }

  async #runTask(label, task) {
    if (this.isBusy) return;
    const { signal } = (this.#abortController = new AbortController());
    this.#result.querySelector(".transient")?.remove();
    this.#showProgress(label);
    this.onBusyChange();
    try {
      await task(signal);
    } catch (error) {
      const message = signal.aborted
        ? html("p", { class: "muted", role: "alert" }, "Cancelled.")
        : renderError(error.message);
      message.classList.add("transient");
      this.#result.prepend(message);
    } finally {
      this.#abortController = null;
      this.#progress.hidden = true;
      this.onBusyChange();
    }
  }

  #showProgress(label) {
    setChildren(this.#progress, `${label}…`).hidden = false;
    announceStatus(label);
  }

  /** Both actions send the editor's SQL, so they are disabled only if that SQL is known to fail. */
  #updateActions() {
    const isEdited = this.#editorSql !== this.#lastRun.sql;
    this.#downloadButton.disabled = this.#saveButton.disabled =
      isEdited ? !this.#editorSql.trim() : this.#lastRun.hasFailed;
    this.#staleNotice.hidden = !isEdited;
    setChildren(this.#saveButton, "Save as example");
  }

  #showAnswer(answer) {
    if (this.#editor) this.#updateActions();
    if (answer.error) {
      setChildren(this.#statistics);
      setChildren(this.#result, renderError(answer.error), renderDoubts(answer));
      return;
    }
    this.sql = answer.sql;
    const chart = renderChart(answer);
    const isScalar = chart?.dataset.chart === "figure";
    const isSideBySide = Boolean(chart) && !isScalar && answer.columns.length <= MAX_SIDE_BY_SIDE_COLUMNS;
    this.#result.classList.toggle("side-by-side", isSideBySide);
    setChildren(this.#result,
      renderDoubts(answer),
      getNotices(answer).map((notice) => html("p", { class: "notice" }, notice)),
      !isScalar && renderTable(answer),
      chart);
    announceStatus(setChildren(this.#statistics, formatStatistics(answer)).textContent);
  }
}

const renderClarification = (question) => html("p", { class: "notice clarification", dir: "auto" }, question);

const renderDoubts = ({ doubts }) =>
  doubts.map((doubt) => html("p", { class: "notice" }, `Check this query: ${doubt.replace(/\.$/, "")}.`));

function getNotices({ fixes, assumption, truncated, rows }) {
  return [
    ...fixes.map((fix) => `Fixed: ${fix}`),
    assumption && `Assumed: ${assumption}`,
    truncated && `Cut at ${formatCount(rows.length, "row")}; there are more. The CSV has them all.`,
    !rows.length && "The query ran, and found no rows.",
  ].filter(Boolean);
}

function formatStatistics({ rows, seconds, usage, agreement, confidence, saved }) {
  return [
    formatCount(rows.length, "row"),
    `${seconds.toFixed(2)} s`,
    saved && "from a saved example",
    usage.calls && formatCost(usage.cost),
    confidence !== null
      ? `confidence ${Math.round(100 * confidence)}%`
      : agreement && `${agreement.votes} of ${agreement.of} replies agree`,
  ].filter(Boolean).join(" · ");
}
