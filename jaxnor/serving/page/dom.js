// The tag's way of drawing, and how the page's views ask to be drawn again.

export * from "../parts/dom.js";

export const redraw = () => dispatchEvent(new Event("redraw"));
