// The explanation panel: schema links, selected examples, token usage and attempts.

import { html } from "./dom.js";
import { formatCost, formatCount } from "./format.js";

const LINK_COLOR_CLASSES = { name: "color-0", value: "color-2" };
const SECTION_COLOR_CLASSES = {
  instructions: "color-5", schema: "color-0", examples: "color-1",
  notes: "color-2", history: "color-4", question: "color-3",
};

export function renderExplanation(answer) {
  const explanation = answer.explanation;
  const parts = explanation.saved
    ? html("p", {}, "This very question is a saved example, so its SQL ran with no model call.")
    : [
        html("div", {},
          renderLinks(explanation), renderTokens(explanation, answer),
          renderNotes(explanation), renderAttempts(explanation)),
        html("div", {}, renderExamples(explanation),
          renderCollapsible("The whole prompt", html("pre", {}, answer.prompt))),
      ];
  return html("details", { class: "why" },
    html("summary", {}, "Why this answer"), html("div", { class: "parts" }, parts));
}

const renderSection = (title, ...content) => html("section", {}, html("h3", {}, title), content);
const renderCollapsible = (title, content) => html("details", {}, html("summary", {}, title), content);

function renderLinks({ question, links }) {
  const characters = [...question]; // The offsets count code points.
  const sliceQuestion = (start, end) => characters.slice(start, end).join("");
  const fragments = [];
  let end = 0;
  for (const link of links) {
    if (link.start < end) continue;
    fragments.push(sliceQuestion(end, link.start),
      html("mark", { class: LINK_COLOR_CLASSES[link.kind] }, sliceQuestion(link.start, link.end)));
    end = link.end;
  }
  const renderLinkTarget = ({ text, kind, places }) =>
    html("code", {}, `${text} → ${kind === "value" ? "a value" : ""}`,
      kind === "value" && places.length > 0 && " in ", places.slice(0, 3).join(", "), places.length > 3 && ", …");
  return renderSection("Linked words",
    html("p", { dir: "auto" }, fragments, sliceQuestion(end)),
    links.length
      ? html("div", {}, links.map(renderLinkTarget))
      : html("p", { class: "muted" }, "No word matched a name or a value."));
}

function renderExamples({ examples }) {
  const renderItem = ({ question, sql, skeleton, source }) =>
    html("li", {}, renderCollapsible(
      [question, source === "team" && html("span", { class: "muted" }, " (yours)"), html("code", {}, skeleton)],
      html("code", { class: "example-sql" }, sql)));
  return renderSection("Examples shown, with their skeletons",
    examples.length ? html("ol", {}, examples.map(renderItem)) : html("p", { class: "muted" }, "None."));
}

function renderTokens({ tokens, dropped }, { usage, model }) {
  const usedSections = Object.entries(SECTION_COLOR_CLASSES).filter(([name]) => tokens[name] > 0);
  const renderSegment = ([name, colorClass]) => {
    const node = html("span", { class: colorClass });
    node.style.flexGrow = tokens[name];
    return node;
  };
  const omittedCounts = Object.entries({
    table: dropped.tables, example: dropped.examples.length, note: dropped.notes.length, "earlier turn": dropped.turns,
  }).filter(([, count]) => count);
  return renderSection("Where the tokens went",
    html("div", { class: "token-bar", "aria-hidden": "true" }, usedSections.map(renderSegment)),
    html("div", { class: "legend" },
      usedSections.map(([name, colorClass]) =>
        html("span", { class: `legend-item ${colorClass}` }, `${name} ${tokens[name]}`))),
    html("p", { class: "muted small" },
      `${usage.prompt_tokens.toLocaleString("en")} in, ${usage.completion_tokens.toLocaleString("en")} out`,
      ` · ${formatCount(usage.calls, "call")} to ${model} · ${formatCost(usage.cost)}`),
    omittedCounts.length > 0 && html("p", { class: "muted small" },
      `Left out for room: ${omittedCounts.map(([noun, count]) => formatCount(count, noun)).join(", ")}.`));
}

const renderNotes = ({ notes }) =>
  notes.length > 0 && renderSection("Notes", html("ul", {}, notes.map((note) => html("li", {}, note))));

function renderAttempts({ attempts }) {
  const renderItem = ({ purpose, sql, error, doubts, lookups }) =>
    html("li", {}, `${purpose}: ${error ?? (doubts.join("; ") || (sql || lookups ? "ran" : "written"))}`,
      html("code", {}, sql ?? lookups?.map(({ call }) => call).join(", ")));
  return attempts.length > 1 && renderSection("Attempts", html("ol", {}, attempts.map(renderItem)));
}
