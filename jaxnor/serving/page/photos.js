// The user's photo. It is shrunk here and kept in the tab; the address holds only its key.

import { current, go } from "./address.js";
import { Refusal, about, need, send, tab } from "./client.js";
import { h } from "./dom.js";
import { act } from "./notices.js";

const SIDE = 768;
const MAX_BYTES = 128 * 2 ** 20; // The server's limit, for what only it can decode.
export const WORN = "worn"; // As `state.as`: the photo is of a person, and stands for their garments.

async function shrunk(file) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, SIDE / Math.max(bitmap.width, bitmap.height));
  const canvas = document.createElement("canvas");
  for (const side of ["width", "height"]) canvas[side] = Math.max(1, Math.round(bitmap[side] * scale));
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas.toDataURL("image/jpeg", 0.9).split(",")[1];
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
    tab.set(`picture ${photo}`, content);
    const { view, garment, change, text, where, photos } = current();
    if (view === "wardrobe") return go({ photos: [...photos, photo], look: [] });
    go({ photo }, view ? { view, garment, change } : { text, where });
  });
}

function base64(state) {
  const content = tab.get(`picture ${state.photo}`);
  if (content) return content;
  throw Object.assign(new Refusal("a photo stays in the tab where it was chosen, so this link lacks it"), { lostPhoto: true });
}

export const jpeg = (content) => `data:image/jpeg;base64,${content}`;

// The answer of a route that takes the photo as its body.
export function askWithPhoto(path, state) {
  const file = () => new Blob([Uint8Array.from(atob(base64(state)), (x) => x.charCodeAt(0))]);
  return need(`${path} ${state.photo}`, async () => send(path, file()), path === "garments");
}

// The photo, if there is one, as a list of the API's items. They go first, so answers call them "photo 1" and so on.
export function photoItems(state) {
  if (!state.photo) return [];
  if (state.as !== WORN) return [{ picture: base64(state), kind: state.as || null }];
  const found = askWithPhoto("garments", state);
  const known = found.filter(({ kind }) => about().photo_kinds.includes(kind));
  if (known.length) return known;
  throw new Refusal(`this shop has nothing to go with your ${found[0].kind}`, 422);
}

// The same, as items to show.
export function photoPieces(state) {
  return photoItems(state).map((given, place) => {
    const title = state.as === WORN ? `Your ${given.kind}` : "Your photo";
    return { id: `photo ${place + 1}`, kind: given.kind ?? "", title, attributes: {}, available: true, photo: given };
  });
}

// Those of the user's wardrobe that this tab has, as items to show. The same one twice counts once.
export function ownPhotos(state) {
  const keys = new Map(state.photos.map((key) => [tab.get(`picture ${key}`), key]).filter(([picture]) => picture));
  return [...keys].map(([picture, key], at) => ({ id: `photo ${at + 1}`, key, title: `Your photo ${at + 1}`, available: true, photo: { picture } }));
}

// The kind that the model took the photo for, in a look that it answered with.
export const detectedKind = (look) => look?.items.find(({ id }) => id === "photo 1")?.kind;

export function photoWarning(state) {
  const warning = "This model learned from drawings, so it may misjudge a real photo, and misname its colours.";
  return state.photo && about().learned_from.synthetic && h("p.warning", warning);
}

export function photoButtons() {
  const onchange = ({ target }) => {
    if (target.files[0]) usePhoto(target.files[0]);
    target.value = ""; // Or choosing the same file again would do nothing.
  };
  const input = (properties) => h("input.unseen", { type: "file", onchange, ...properties });
  return h(
    "div.row",
    h("label.button", "Choose a photo", input({ accept: "image/*,.heic,.heif" })),
    h("label.button.touch-only", "Take a photo", input({ accept: "image/*", capture: "environment" })),
    h("span.quiet.mouse-only", "or drop or paste one anywhere"),
  );
}
