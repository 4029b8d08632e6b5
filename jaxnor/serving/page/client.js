// The HTTP API. A view asks for what it needs while it is drawn. Answers are kept by their question, so
// a late or a failed one can never stand beside another question's.

import { redraw } from "./dom.js";

const TIMEOUT_MS = 120_000;
const MOST_ANSWERS = 2000;
export const TOKEN = `token ${new URL(".", location).pathname}`; // One host may have several servers, under prefixes.
export const WAITING = Symbol("waiting"); // Thrown by `need` until its answer has come.
const answers = new Map();
let hasWaited = false;
let served; // The server's name for the state of the shop,
let version = 0; // and how often that has changed.
let checks = 0; // Under way.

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

export const authorization = () => (tab.get(TOKEN) ? { Authorization: `Bearer ${asBytes(tab.get(TOKEN))}` } : {});

// `body` is nothing, a file or an object. The answer is JSON's value, or a picture's blob.
export async function send(path, body) {
  const headers = authorization();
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

// `{value}`, `{error}`, or `{}` while it is on its way. One that `lasts` does not depend on the shop's stock.
// Any other is asked for again once the shop has changed, and keeps its old value until the new one comes.
export function peek(question, fetchIt, lasts = false) {
  const answer = answers.get(question) ?? {};
  const isNew = !answers.delete(question); // The least recently used stands first.
  answers.set(question, answer);
  if (isNew || (!lasts && answer.version !== version)) {
    const asked = (answer.version = version);
    const settle = (result) => answer.version === asked && Object.assign(answer, { error: null, isPending: false, ...result });
    answer.isPending = true;
    fetchIt().then((value) => settle({ value }), (error) => settle({ error })).then(redraw);
  }
  if (answers.size > MOST_ANSWERS) answers.delete(answers.keys().next().value);
  return answer;
}

export function need(question, fetchIt, lasts) {
  const answer = peek(question, fetchIt, lasts);
  hasWaited ||= answer.isPending;
  if (answer.error) throw answer.error;
  if ("value" in answer) return answer.value;
  throw WAITING;
}

// The API's answer to a GET or, with a body, a POST.
export const ask = (path, body) => need(path + JSON.stringify(body ?? ""), () => send(path, body));

// Whether the answer to a GET is about the shop as it is now.
export const isFresh = (path) => !answers.get(`${path}""`).isPending;

export const shopVersion = () => version;

// Asks whether stock, prices, rules or the model have changed.
export async function checkShop() {
  checks += 1;
  const now = await send("../health").then((health) => health.version, () => served);
  if (served && now !== served) version += 1;
  served = now;
  checks -= 1;
  redraw();
}

// Every answer is then asked for again, as it may be another for the owner.
export function useToken(token) {
  tab.set(TOKEN, token);
  version += 1;
  retry();
}

// What the run is and can do.
export const about = () => ask("run");

// Draws a view, and tells whether any part of it had to wait.
export function watching(view) {
  hasWaited = checks > 0;
  return [view(), hasWaited];
}

// Forgets the failed answers, so that they are asked for again.
export function retry() {
  for (const [question, answer] of answers) if (answer.error) answers.delete(question);
  redraw();
}
