// The user's photo. It is shrunk here and kept in the tab; the address holds only its key.

import { addressOf, current, visit } from "./address.js";
import { about, need } from "./answers.js";
import { Refusal, send, tab } from "./client.js";
import { h } from "./dom.js";
import { act } from "./notices.js";

const SIDE = 768;
const MAX_BYTES = 128 * 2 ** 20; // The server's limit, for what only it can decode.

async function shrunk(file) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [bitmap.width, bitmap.height].map((side) => Math.max(1, Math.round(side * scale)));
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas.toDataURL("image/jpeg", 0.9);
}

// Few browsers read HEIC or TIFF, and the server can say what is wrong with a file.
async function shrunkByServer(file) {
  if (file.size > MAX_BYTES) throw new Refusal("the photo is larger than the limit of 128 MiB");
  return shrunk(await send("picture", file));
}

// Starts from a photo, in the builder or in the edit view.
export function usePhoto(file) {
  act("Reading your photo…", async (isWanted) => {
    const content = await shrunk(file).catch(() => shrunkByServer(file));
    const photo = Date.now().toString(36);
    if (!isWanted()) return;
    tab.set(`photo ${photo}`, content);
    const { view, garment, change, text, where } = current();
    visit(addressOf({ photo }, view ? { view, garment, change } : { text, where }));
  });
}

export function photoAddress(state) {
  const content = tab.get(`photo ${state.photo}`);
  if (content) return content;
  throw Object.assign(new Refusal("a photo stays in the tab where it was chosen, so this link lacks it"), { lostPhoto: true });
}

const base64 = (state) => photoAddress(state).split(",")[1];

export const photoFile = (state) => new Blob([Uint8Array.from(atob(base64(state)), (x) => x.charCodeAt(0))]);

export const WORN = "worn"; // As `state.as`: the photo is of a person, and stands for their garments.
export const jpeg = (content) => `data:image/jpeg;base64,${content}`;

function garments(state) {
  const found = need(`garments ${state.photo}`, async () => send("garments", photoFile(state)));
  const known = found.filter(({ kind }) => about().kinds.includes(kind));
  if (known.length) return known;
  throw new Refusal(`this shop has nothing to go with your ${found[0].kind}`, 422);
}

// The photo, if there is one, as a list of the API's items. They go first, so answers call them by `photoId`.
export function photoItems(state) {
  if (!state.photo) return [];
  return state.as === WORN ? garments(state) : [{ picture: base64(state), kind: state.as || null }];
}

export const photoId = (place) => `photo ${place + 1}`;

function chooser(selector, label, more) {
  const onchange = ({ target }) => {
    if (target.files[0]) usePhoto(target.files[0]);
    target.value = ""; // Or choosing the same file again would do nothing.
  };
  return h(selector, {}, label, h("input.unseen", { type: "file", accept: "image/*,.heic,.heif", onchange, ...more }));
}

export function photoButtons() {
  return h(
    "div.row",
    {},
    chooser("label.button", "Choose a photo"),
    chooser("label.button.touch-only", "Take a photo", { accept: "image/*", capture: "environment" }),
    h("span.quiet.mouse-only", {}, "or drop or paste one anywhere"),
  );
}
