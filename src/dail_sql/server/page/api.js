// The HTTP client. A failed request throws an Error with a user-facing message.

import { $ } from "./dom.js";

const TOKEN_STORAGE_KEY = "dail-token";
const UNREACHABLE_MESSAGE = "Can't reach the server. Is dail serve still running?";
let pendingTokenPrompt = null;

export const getJson = async (path) => (await sendRequest(path)).json();
export const postJson = (path, body, signal) => sendRequest(path, body, signal);
export const runSql = async (sql, signal) =>
  parseJson(await (await sendRequest("sql", { sql, details: true }, signal)).text());

export async function askQuestion(body, signal, onStep) {
  const response = await sendRequest("ask/stream", { ...body, details: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partialLine = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error(UNREACHABLE_MESSAGE);
    const lines = value.split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop();
    for (const event of lines.map(parseJson)) {
      if (event.answer) return event.answer;
      onStep(event.step);
    }
  }
}

/** An integer outside the safe range is kept as its source string. */
function parseJson(text) {
  return JSON.parse(text, (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value);
}

async function sendRequest(path, body, signal) {
  const token = sessionStorage.getItem(TOKEN_STORAGE_KEY);
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Error(UNREACHABLE_MESSAGE);
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (token === sessionStorage.getItem(TOKEN_STORAGE_KEY)) await (pendingTokenPrompt ??= promptForToken(token));
    return sendRequest(path, body, signal);
  }
  const errorBody = await response.json().catch(() => ({}));
  const error = new Error(errorBody.error ?? `The server failed (HTTP ${response.status}).`);
  if (response.status === 409) error.conflict = errorBody;
  throw error;
}

function promptForToken(rejectedToken) {
  const dialog = $("#token-dialog");
  $(".error", dialog).textContent = rejectedToken ? "That is not the token." : "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      const input = $("input", dialog);
      if (input.validity.valid) sessionStorage.setItem(TOKEN_STORAGE_KEY, input.value);
      input.value = "";
      pendingTokenPrompt = null;
      resolve();
    };
  });
}
