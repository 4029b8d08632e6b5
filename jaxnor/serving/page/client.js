// The HTTP API, with failures turned into sentences.

const MAX_PICTURE_BYTES = 128 * 2 ** 20;
const thumbnails = new Map();
const newest = {};
let token = "";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function useToken(value) {
  token = value;
}

async function send(path, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const options = { headers, method: body ? "POST" : "GET", body };
  if (body && !(body instanceof Blob)) {
    options.body = JSON.stringify(body);
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Refusal("the server cannot be reached");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(answer.detail ?? `the server answered ${response.status}`, response.status);
}

// Calls the API. An answer that a later call of the same kind has overtaken never arrives.
export async function latest(kind, path, body) {
  const ticket = (newest[kind] = {});
  const answer = await (await send(path, body)).json();
  return newest[kind] === ticket ? answer : new Promise(() => {});
}

// An item is an id, or {picture, address} for a photo.
export function forApi(item) {
  return typeof item === "string" ? item : { picture: item.picture };
}

export async function addressOf(item) {
  if (typeof item !== "string") return item.address;
  if (!thumbnails.has(item)) {
    const response = await send(`thumbnail?${new URLSearchParams({ id: item })}`);
    thumbnails.set(item, URL.createObjectURL(await response.blob()));
  }
  return thumbnails.get(item);
}

export function checkSize(file) {
  if (file.size > MAX_PICTURE_BYTES) throw new Refusal("the photo is larger than the limit of 128 MiB");
}

// The server makes a small JPEG of it: few browsers show HEIC, and each question sends it again.
export async function readPhoto(file) {
  checkSize(file);
  const small = await (await send("picture", file)).blob();
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ address: reader.result, picture: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Refusal("the photo cannot be read"));
    reader.readAsDataURL(small);
  });
}
