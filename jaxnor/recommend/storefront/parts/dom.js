// Views return plain descriptions of elements, and `patch` makes the document match them. Elements
// that stay keep their focus. Text only ever goes in as text, never as markup.

const described = new WeakMap();

// `h("a.button", {href}, "Text")`, or without properties. A new `key` makes a new element; a false child is a gap.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const given = children[0]?.constructor === Object && !children[0].tag ? children.shift() : {};
  return { tag, properties: { class: classes.join(" ") || null, ...given }, children: children.flat(Infinity) };
}

export function patch(parent, children) {
  children.forEach((child, at) => {
    let node = parent.childNodes[at];
    const before = described.get(node);
    if (!node || before?.tag !== child?.tag || before?.properties.key !== child?.properties?.key) {
      const made = child?.tag ? document.createElement(child.tag) : document.createTextNode("");
      node ? node.replaceWith(made) : parent.append(made);
      node = made;
    }
    if (child?.tag) update(node, child);
    else if (node.data !== (child || "")) node.data = child || "";
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function update(element, child) {
  const before = described.get(element)?.properties ?? {};
  patch(element, child.children); // First, as a menu's value needs its options.
  for (const name of Object.keys({ ...before, ...child.properties })) {
    if (before[name] !== child.properties[name] && name !== "key") set(element, name, child.properties[name]);
  }
  described.set(element, child);
}

function set(element, name, value) {
  if (name.startsWith("on")) element[name] = value ?? null;
  else if (name === "value" && element.tagName !== "OPTION") element.value = value ?? "";
  else if (name === "checked") element.checked = value;
  else if (name.startsWith("--")) element.style.setProperty(name, value ?? "");
  else if (value == null || (value === false && !name.startsWith("aria-"))) element.removeAttribute(name);
  else element.setAttribute(name, value);
}

// An event's handler that takes the place of the browser's own.
export const instead = (handle) => (event) => {
  event.preventDefault();
  handle(event);
};
