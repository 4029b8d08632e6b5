// The tag names no font and no colour: it takes the page's, and tints of them.

export const STYLE = `
:host { display: block; container-type: inline-size; }
:host([hidden]), :host(:not([data-state="shown"])) { display: none; }
* { box-sizing: border-box; min-width: 0; }
section { --line: color-mix(in srgb, currentColor 22%, transparent); --round: var(--jaxnor-radius, 4px); display: grid; gap: 1em; overflow-wrap: anywhere; text-align: start; }
h2, p, ul { margin: 0; padding: 0; }
h2 { font: inherit; font-size: 1.5em; line-height: 1.2; }
button, select { font: inherit; color: inherit; border-radius: var(--round); }
button, label { cursor: pointer; }
:focus-visible { outline: 2px solid currentColor; outline-offset: 2px; }
.top { display: flex; flex-wrap: wrap; gap: 0.75em 2em; align-items: center; justify-content: space-between; }
.tabs { display: flex; flex-wrap: wrap; gap: 0.5em; }
.tabs button { display: flex; gap: 2px; padding: 3px; border: 1px solid var(--line); background: none; }
.tabs button:hover { border-color: currentColor; }
.tabs [aria-pressed="true"] { border-color: currentColor; box-shadow: 0 0 0 1px currentColor; }
.tabs .picture { flex: none; width: 2.5em; }
form { display: grid; gap: 1.25em 2em; }
ul { display: grid; grid-template-columns: repeat(var(--columns), 1fr); gap: 1.25em 0.6em; list-style: none; }
li { position: relative; display: flex; flex-direction: column; gap: 0.15em; font-size: 0.9em; line-height: 1.3; }
a { color: inherit; text-decoration: none; }
a[href]:hover .name { text-decoration: underline; }
.picture { display: block; aspect-ratio: var(--shape, 0.75); overflow: hidden; border-radius: var(--round); background: color-mix(in srgb, currentColor 5%, transparent); }
img { display: block; width: 100%; height: 100%; object-fit: contain; }
li .picture { margin-bottom: 0.6em; }
li[data-left] img { opacity: 0.4; }
.name { font-weight: 600; }
.price { margin-bottom: auto; padding-bottom: 0.4em; }
.take { position: absolute; top: 0; inset-inline-end: 0; padding: 0.45em; padding-inline-start: 1.2em; padding-bottom: 1.2em; line-height: 0; }
.take input { width: 1.4em; height: 1.4em; margin: 0; accent-color: #222; cursor: inherit; }
select, .size { width: 100%; height: 44px; }
select { padding: 0 0.5em; border: 1px solid color-mix(in srgb, currentColor 55%, transparent); background: var(--paper); font-size: max(1em, 16px); }
.size { display: flex; align-items: center; }
ul:not(:has(select)) .size { height: auto; }
.side { display: grid; gap: 0.9em; align-content: start; }
.sentence { line-height: 1.45; }
.total { display: flex; gap: 1em; justify-content: space-between; padding-top: 0.9em; border-top: 1px solid var(--line); font-weight: 600; }
.add { min-height: 3em; padding: 0 1.5em; border: 1px solid transparent; background: var(--jaxnor-button, currentColor); font-weight: 600; }
.add span { color: var(--jaxnor-button-text, var(--paper)); }
.add:disabled { opacity: 0.4; cursor: default; }
@container (max-width: 18em) {
  ul { --columns: 2; }
}
@container (max-width: 33.99em) {
  .tabs { flex-basis: 100%; }
  .tabs .picture { width: 2em; }
  .tabs .picture:nth-child(n + 3) { display: none; }
}
@container (min-width: 34em) {
  ul { grid-template-columns: repeat(auto-fit, minmax(7.5em, 1fr)); max-width: calc(var(--count) * 17em); }
}
@container (min-width: 56em) {
  form { grid-template-columns: minmax(0, calc(var(--count) * 17em)) 16em; justify-content: space-between; }
}
`;
