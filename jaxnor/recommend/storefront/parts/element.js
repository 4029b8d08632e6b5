// <jaxnor-looks sku="MH01">: an item's looks, from which a shopper picks sizes and fills the cart.

import { colourOf, framed, money, total } from "./cards.js";
import { h, instead, patch } from "./dom.js";
import { STYLE } from "./style.js";

// Each can be changed by an attribute, such as `data-add="In den Warenkorb"`.
const WORDS = { heading: "Complete the look", look: "Look", size: "Size", take: "Include", sold: "Sold out", total: "Total", add: "Add to cart" };
const ASKED = ["sku", "k", "where", "text", "budget"];
const MOST_BOUGHT = 1000;
const IN_A_TAB = 3; // Pictures.

// `static.py` has its twin.
export function fileName(name) {
  const lowered = name.trim().toLowerCase().normalize();
  return `${lowered.replace(/[^a-z0-9-]/gu, (x) => `_${x.codePointAt(0).toString(16)}_`)}.json`;
}

// The colour behind an element. Text of that colour can be read on the page's own text colour.
function paperOf(element) {
  for (let at = element; at; at = at.parentElement ?? at.getRootNode().host) {
    const colour = getComputedStyle(at).backgroundColor;
    if (!/^rgba|\/|^transparent$/.test(colour)) return colour;
  }
  return "Canvas";
}

class Looks extends HTMLElement {
  static observedAttributes = [...ASKED, "history"];
  static base; // Where the script came from,
  static isStatic; // and whether that is a folder of files.

  #root = this.attachShadow({ mode: "open" });
  #answer = { looks: [] };
  #open = ""; // The id of the look that is shown.
  #sizes = new Map(); // By item: the one picked,
  #left = new Set(); // and whether it is left out.
  #logged = new Set();
  #named; // The SKU that a size was last picked by.
  #shape;
  #loading;
  #isSeen = false;
  #watcher = new IntersectionObserver((changes) => {
    this.#isSeen = changes.at(-1).isIntersecting;
    this.#draw();
  }, { rootMargin: "0px 0px -15% 0px" });
  #onReturn = () => document.hidden || this.refresh();

  connectedCallback() {
    const sheet = new CSSStyleSheet(); // A page's policy may forbid a style element.
    sheet.replaceSync(STYLE);
    this.#root.adoptedStyleSheets = [sheet];
    this.#watcher.observe(this);
    document.addEventListener("visibilitychange", this.#onReturn);
    this.refresh();
  }

  disconnectedCallback() {
    this.#watcher.disconnect();
    document.removeEventListener("visibilitychange", this.#onReturn);
  }

  attributeChangedCallback(name, before, after) {
    if (before !== after && this.isConnected) this.refresh();
  }

  // Asks again. It does so by itself when an attribute changes, and when the shopper comes back to the tab.
  async refresh() {
    const loading = (this.#loading = Symbol());
    await null; // So that changes made together ask once.
    if (loading !== this.#loading) return;
    const answer = await this.#fetched().catch((error) => console.warn("jaxnor-looks:", error.message));
    if (loading !== this.#loading) return;
    this.#answer = answer ?? { looks: [] };
    this.dataset.state = this.#answer.looks.length ? "shown" : "empty";
    this.#pickOwnSize();
    this.#draw();
  }

  async #fetched() {
    const sku = this.getAttribute("sku")?.trim();
    if (!sku) return null;
    const history = this.#list("history", ",").slice(-MOST_BOUGHT);
    const [path, options] = Looks.isStatic ? [`looks/${fileName(sku)}`, { cache: "no-cache" }] : this.#request(history);
    const response = await fetch(new URL(path, Looks.base), { credentials: "omit", ...options });
    if (response.status === 404) return null;
    if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
    const answer = await response.json();
    // A static file knows no shopper, but need not offer what they have.
    const bought = new Set(history.map(fileName));
    const isNew = ({ id, sizes }) => id === answer.anchor || ![id, ...sizes.map((size) => size.sku)].some((name) => bought.has(fileName(name)));
    const looks = answer.looks.filter(({ items }) => items.every(isNew));
    return { ...answer, looks: looks.slice(0, Number(this.getAttribute("k")) || undefined) };
  }

  #list(name, separator) {
    return (this.getAttribute(name) ?? "").split(separator).map((part) => part.trim()).filter(Boolean);
  }

  // A history goes in a body, which proxies neither log nor cache.
  #request(history) {
    const fields = ASKED.flatMap((name) => this.#list(name, name === "where" ? ";" : undefined).map((value) => [name, value]));
    if (!history.length) return [`api/looks?${new URLSearchParams(fields)}`];
    const body = JSON.stringify({ ...Object.fromEntries(fields), where: this.#list("where", ";"), history });
    return ["api/looks", { method: "POST", headers: { "Content-Type": "application/json" }, body }];
  }

  #pickOwnSize() {
    const anchor = this.#answer.looks[0]?.items.find(({ id }) => id === this.#answer.anchor);
    const named = fileName(this.getAttribute("sku") ?? "");
    const size = anchor?.sizes.find(({ sku }) => fileName(sku) === named);
    // A product may have the SKU of its first size, and a later answer must not undo the shopper's choice.
    if (size && named !== fileName(anchor.product) && named !== this.#named) this.#sizes.set(anchor.id, keyOf(size));
    this.#named = anchor && named;
  }

  // Tells the page, and the server's log. That hears of each look's view, click and addition once.
  #tell(type, look, items, more = {}) {
    const { model, anchor } = this.#answer;
    const key = `${type} ${anchor} ${look.id}`;
    const isNew = !this.#logged.has(key);
    this.#logged.add(key);
    if (type === "view" && !isNew) return;
    const address = this.getAttribute("events") ?? (Looks.isStatic ? "off" : new URL("api/events", Looks.base));
    if (isNew && address !== "off") {
      const body = JSON.stringify({ type, model, anchor, look: look.id, items: items.map(({ id }) => id) });
      fetch(address, { method: "POST", body, keepalive: true, credentials: "omit", mode: "no-cors", referrerPolicy: "no-referrer" }).catch(() => {});
    }
    const detail = { look: look.id, model, anchor, items, ...more };
    this.dispatchEvent(new CustomEvent(`jaxnor:${type}`, { detail, bubbles: true, composed: true }));
  }

  #draw = () => {
    const { looks } = this.#answer;
    const look = looks.find(({ id }) => id === this.#open) ?? looks[0];
    patch(this.#root, look ? [this.#section(look)] : []);
    if (look && this.#isSeen) this.#tell("view", look, []);
  };

  #word = (name) => this.dataset[name] ?? WORDS[name];

  #section(look) {
    const { looks, anchor } = this.#answer;
    const items = [...look.items].sort((a, b) => (b.id === anchor) - (a.id === anchor));
    const tabs = h("div.tabs", { part: "tabs", role: "group", "aria-labelledby": "heading" }, looks.map((each, at) => this.#tab(each, at, each === look)));
    const taken = items.filter((item) => item.sizes.length && !this.#left.has(item.id)).map((item) => this.#choice(item));
    const sum = total(taken, this.#language);
    const onsubmit = instead(() => {
      this.#tell("view", look, []);
      this.#tell("add", look, taken, { skus: taken.map(({ sku, id }) => sku || id) });
    });
    const side = h(
      "div.side",
      h("p.sentence", { part: "sentence", lang: "en", "aria-live": "polite" }, look.sentence),
      sum && h("p.total", { part: "total" }, h("span", this.#word("total")), " ", h("span", sum)),
      h("button.add", { part: "button", disabled: !taken.length }, h("span", `${this.#word("add")} (${taken.length})`)),
    );
    const layout = { "--shape": this.#shape, "--count": items.length, "--columns": [2, 4].includes(items.length) ? 2 : 3 };
    return h(
      "section",
      { "aria-labelledby": "heading", "--paper": paperOf(this), ...layout },
      h("div.top", h("h2", { id: "heading", part: "heading" }, this.#word("heading")), looks.length > 1 && tabs),
      h("form", { onsubmit }, h("ul", { part: "pieces" }, items.map((item) => this.#piece(look, item))), side),
    );
  }

  get #language() {
    return this.closest("[lang]")?.lang;
  }

  #picture(item, properties) {
    return framed(item.pictures.map((address) => new URL(address, Looks.base).href), this.#draw, properties);
  }

  #tab(look, at, isOpen) {
    const added = look.items.filter(({ id }) => id !== this.#answer.anchor);
    const onclick = () => {
      this.#open = look.id;
      this.#draw();
    };
    const label = `${this.#word("look")} ${at + 1}: ${added.map(({ title }) => title).join(", ")}`;
    return h("button", { type: "button", "aria-pressed": isOpen, "aria-label": label, onclick }, added.slice(0, IN_A_TAB).map((item) => this.#picture(item)));
  }

  // The size that was picked, if it is still in stock, or the only one that has no name.
  #size({ id, sizes }) {
    return sizes.length === 1 && !sizes[0].size ? sizes[0] : sizes.find((size) => keyOf(size) === this.#sizes.get(id));
  }

  #choice(item) {
    const { id, product, link, price, currency } = item;
    return { id, product, link, price, currency, ...this.#size(item) };
  }

  #piece(look, item) {
    const isTaken = item.sizes.length > 0 && !this.#left.has(item.id);
    const isAnchor = item.id === this.#answer.anchor;
    const onload = ({ target }) => {
      this.#shape = Math.min(1.3, Math.max(0.6, target.naturalWidth / target.naturalHeight));
      this.#draw();
    };
    const href = !isAnchor && /^(https?:\/\/|\/(?![/\\]))/i.test(item.link) ? item.link : null;
    const onclick = href && (() => this.#tell("click", look, [this.#choice(item)]));
    const onchange = ({ target }) => {
      this.#left[target.checked ? "delete" : "add"](item.id);
      this.#draw();
    };
    const take = h("label.take", h("input", { type: "checkbox", checked: isTaken, "aria-label": `${this.#word("take")}: ${item.title}`, onchange }));
    return h(
      "li",
      { key: item.id, part: "piece", "data-left": !isTaken },
      h("a", { href, onclick, onauxclick: onclick }, this.#picture(item, isAnchor && { onload }), h("span.name", { part: "name" }, item.title)),
      h("span", colourOf(item)),
      h("span.price", { part: "price" }, money(this.#choice(item).price, item.currency, this.#language)),
      item.sizes.length > 0 && take,
      this.#sizeMenu(item, isTaken),
    );
  }

  #sizeMenu(item, isTaken) {
    const { id, title, sizes } = item;
    if (!sizes.length || (sizes.length === 1 && !sizes[0].size)) return h("span.size", !sizes.length && this.#word("sold"));
    const onchange = ({ target }) => {
      this.#sizes.set(id, target.value);
      if (target.value) this.#left.delete(id);
      this.#draw();
    };
    const picked = this.#size(item);
    const options = sizes.map((size) => h("option", { value: keyOf(size) }, size.size || size.sku));
    const properties = { key: sizes.map(keyOf).join(), part: "size", required: isTaken, value: picked ? keyOf(picked) : "", onchange };
    return h("select", { ...properties, "aria-label": `${this.#word("size")}: ${title}` }, h("option", { value: "" }, this.#word("size")), options);
  }
}

const keyOf = ({ sku, size }) => `${size} ${sku}`;

export function define(base, isStatic) {
  Object.assign(Looks, { base, isStatic });
  if (!customElements.get("jaxnor-looks")) customElements.define("jaxnor-looks", Looks);
}
