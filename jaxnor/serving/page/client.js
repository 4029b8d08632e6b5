// The HTTP API. A view asks for what it needs while it is drawn. Answers are kept by their question, so
// a late or a failed one can never stand beside another question's.

import { redraw } from "./dom.js";

const TIMEOUT_MS = 120_000;
const MOST_ANSWERS = 2000;
export const TOKEN = `token ${new URL(".", location).pathname}`; // One host may have several servers, under prefixes.
export const WAITING = Symbol("waiting"); // Thrown by `need` until its answer has come.
const answers = new Map();
let hasWaited = false;

// A failure, as a sentence for the user.
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// What lasts as long as the tab. A browser may forbid storage, or have no room; then it lasts until a reload.
const unstored = new Map();
export const tab = {
  get(key) {
    try {
      return unstored.get(key) ?? sessionStorage.getItem(key);
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      sessionStorage.setItem(key, value);
    } catch {
      unstored.set(key, value);
    }
  },
};

// A header carries bytes, and the server compares them with the token's UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

// `body` is nothing, a file or an object. The answer is JSON's value, or a picture's blob.
export async function send(path, body) {
  const headers = tab.get(TOKEN) ? { Authorization: `Bearer ${asBytes(tab.get(TOKEN))}` } : {};
  const options = { headers, method: body ? "POST" : "GET", body, signal: AbortSignal.timeout(TIMEOUT_MS) };
  if (body && !(body instanceof Blob)) {
    options.body = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  let response;
  try {
    response = await fetch(`api/${path}`, options);
    const lacking = response.headers.get("Lacking-Kind");
    if (lacking) return Object.assign([], { lacking: decodeURIComponent(lacking) });
    if (response.ok) return await (response.headers.get("Content-Type")?.startsWith("image/") ? response.blob() : response.json());
  } catch (error) {
    throw new Refusal(error.name === "TimeoutError" ? "the server took too long" : "the server cannot be reached");
  }
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(answer.detail ?? `the server answered ${response.status}`, response.status);
}

// `{value}`, `{error}`, or `{}` while it is on its way.
export function peek(question, fetchIt) {
  const answer = answers.get(question) ?? {};
  const isNew = !answers.delete(question); // The least recently used stands first.
  answers.set(question, answer);
  if (isNew) fetchIt().then((value) => (answer.value = value), (error) => (answer.error = error)).then(redraw);
  if (answers.size > MOST_ANSWERS) answers.delete(answers.keys().next().value);
  return answer;
}

export function need(question, fetchIt) {
  const answer = peek(question, fetchIt);
  if (answer.error) throw answer.error;
  if ("value" in answer) return answer.value;
  hasWaited = true;
  throw WAITING;
}

// The API's answer to a GET or, with a body, a POST.
export const ask = (path, body) => need(path + JSON.stringify(body ?? ""), () => send(path, body));

// What the run is and can do.
export const about = () => ask("run");

// Draws a view, and tells whether any part of it had to wait.
export function watching(view) {
  hasWaited = false;
  return [view(), hasWaited];
}

// Forgets the failed answers, so that they are asked for again.
export function retry() {
  for (const [question, answer] of answers) if (answer.error) answers.delete(question);
  redraw();
}
