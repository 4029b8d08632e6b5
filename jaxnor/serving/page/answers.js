// A view asks for what it needs while it is drawn. Answers are kept by their question, so a late or
// a failed one can never stand beside another question's.

import { send } from "./client.js";
import { redraw } from "./dom.js";

const MOST_KEPT = 2000;
const kept = new Map();
let waits = 0;

// Thrown by `need` until its answer has come.
export const WAITING = Symbol("waiting");

// `{value}`, `{error}`, or `{}` while it is on its way.
export function peek(question, fetchIt) {
  let answer = kept.get(question);
  if (!answer) {
    answer = {};
    fetchIt().then((value) => (answer.value = value), (error) => (answer.error = error)).then(redraw);
  }
  kept.delete(question); // The least recently used stands first.
  kept.set(question, answer);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return answer;
}

export function need(question, fetchIt) {
  const answer = peek(question, fetchIt);
  if (answer.error) throw answer.error;
  if ("value" in answer) return answer.value;
  waits += 1;
  throw WAITING;
}

// The API's answer to a GET or, with a body, a POST.
export const ask = (path, body) => need(path + JSON.stringify(body ?? ""), () => send(path, body));

// What the run is and can do.
export const about = () => ask("run");

// Draws a view, and tells whether any part of it had to wait.
export function watching(view) {
  waits = 0;
  return [view(), waits > 0];
}

export function forgetFailures() {
  for (const [question, answer] of kept) if (answer.error) kept.delete(question);
}
