// The HTTP API, with failures turned into sentences.

const TIMEOUT_MS = 120_000;
const TOKEN = `token ${new URL(".", location).pathname}`; // One host may have several servers, under prefixes.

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

export const hasToken = () => Boolean(tab.get(TOKEN));
export const useToken = (token) => tab.set(TOKEN, token.trim());

// A header carries bytes, and the server compares them with the token's UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));
export const authorisation = () => (hasToken() ? { Authorization: `Bearer ${asBytes(tab.get(TOKEN))}` } : {});

// `body` is nothing, a file or an object. The answer is JSON's value, or a picture's blob.
export async function send(path, body) {
  const headers = authorisation();
  const options = { headers, method: body ? "POST" : "GET", body, signal: AbortSignal.timeout(TIMEOUT_MS) };
  if (body && !(body instanceof Blob)) {
    options.body = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  let response;
  try {
    response = await fetch(`api/${path}`, options);
    if (response.ok) return await (response.headers.get("Content-Type")?.startsWith("image/") ? response.blob() : response.json());
  } catch (error) {
    throw new Refusal(error.name === "TimeoutError" ? "the server took too long" : "the server cannot be reached");
  }
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(answer.detail ?? `the server answered ${response.status}`, response.status);
}
