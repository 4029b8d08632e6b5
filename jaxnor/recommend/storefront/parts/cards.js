// An item's card as a shopper sees it, in the tag and on the server's own page.

import { h } from "./dom.js";

const failed = new Set(); // Addresses of pictures that did not load.

// In the page's language. Without a currency it is a bare number, and what is no number stays as it is.
export function money(amount, currency, language = document.documentElement.lang) {
  if (amount === "" || !Number.isFinite(Number(amount))) return String(amount);
  const isCode = /^[A-Z]{3}$/.test(currency);
  const style = isCode ? { style: "currency", currency } : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  const locale = /^[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2})?$/i.test(language) ? language : undefined;
  return `${isCode ? "" : currency} ${new Intl.NumberFormat(locale, style).format(amount)}`.trim();
}

// "" unless all have a price, and in one currency.
export function total(priced, language) {
  const sum = priced.reduce((so, { price }) => so + (price === "" ? NaN : Number(price)), 0);
  const [currency, ...others] = new Set(priced.map((each) => each.currency));
  return sum > 0 && !others.length ? money(sum, currency, language) : "";
}

export const capital = (text) => text.replace(/^./u, (letter) => letter.toUpperCase());

// Its colour, unless its title says that already. Two colourways of a product differ in nothing else.
export const colourOf = ({ title, colour = "" }) => (title.toLowerCase().includes(colour) ? "" : capital(colour));

// The first of its addresses that loads. `redraw` is called when one does not.
export function framed(addresses, redraw, properties = {}) {
  const src = addresses.find((address) => !failed.has(address));
  const onerror = () => failed.add(src) && redraw();
  return h("span.picture", { part: "picture" }, src && h("img", { key: src, alt: "", loading: "lazy", draggable: "false", onerror, ...properties, src }));
}

export const hasFailed = (address) => failed.has(address);
