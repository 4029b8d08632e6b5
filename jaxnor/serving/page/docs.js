// `/docs`: each route of the OpenAPI description, with a form that tries it.

import { authorisation, useToken } from "./client.js";
import { h, patch } from "./dom.js";

const LIMITS = { minimum: "from", maximum: "to", maxItems: "at most", default: "default" };
const MOST_SHOWN = 5000; // Characters of an answer.
const replies = new Map();
const description = await (await fetch("openapi.json")).json();

const resolved = (schema) => (schema.$ref ? description.components.schemas[schema.$ref.split("/").pop()] : schema);

const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

function limitsOf(schema) {
  const stated = Object.entries(LIMITS).filter(([key]) => key in schema);
  return stated.length ? ` (${stated.map(([key, words]) => `${words} ${JSON.stringify(schema[key])}`).join(", ")})` : "";
}

// A schema as a type. The fields of the outermost objects get a line each.
function typeOf(given, isOuter = true) {
  const schema = resolved(given);
  const inner = (each) => typeOf(each, false);
  if (schema.anyOf) return schema.anyOf.map((each) => typeOf(each, isOuter)).join(" | ") + limitsOf(schema);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ") + limitsOf(schema);
  if (schema.prefixItems) return `[${schema.prefixItems.map(inner).join(", ")}]`;
  if (schema.items) return `[${typeOf(schema.items, isOuter)}]${limitsOf(schema)}`;
  if (schema.additionalProperties) return `{name: ${inner(schema.additionalProperties)}}`;
  if (!schema.properties) return (schema.type ?? "any") + limitsOf(schema);
  const fields = Object.entries(schema.properties).map(([name, its]) => `${name}${schema.required?.includes(name) ? "" : "?"}: ${inner(its)}`);
  return isOuter ? `{\n  ${fields.join("\n  ")}\n}` : `{${fields.join(", ")}}`;
}

async function tried(method, path, { query, json, file }) {
  const headers = { ...authorisation(), ...(json && { "Content-Type": "application/json" }) };
  const response = await fetch(`.${path}?${query?.value ?? ""}`, { method, headers, body: json?.value ?? file?.files[0] });
  const type = response.headers.get("Content-Type");
  const shown = type?.includes("json") ? JSON.stringify(await response.json(), null, 1) : `${type}, ${(await response.blob()).size} bytes`;
  return `${response.status}\n${shown.slice(0, MOST_SHOWN)}${shown.length > MOST_SHOWN ? "…" : ""}`;
}

function form(method, path, { parameters, requestBody }, body) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const show = (text) => {
      replies.set(path, text);
      draw();
    };
    show("Waiting…");
    show(await tried(method, path, event.target.elements).catch((error) => error.message));
  };
  const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
  const example = JSON.stringify(Object.fromEntries((body?.required ?? []).map((name) => [name, body.properties[name].enum?.[0] ?? []])));
  return h(
    "form.stack",
    { onsubmit },
    parameters && field("Query, as in a=1&b=2", h("input", { name: "query" })),
    body && field("Body", h("textarea", { name: "json", rows: 3, value: example })),
    requestBody && !body && field("Picture", h("input", { name: "file", type: "file" })),
    h("button.button.main", {}, "Send"),
    h("div", { role: "status" }, replies.has(path) && h("pre", {}, replies.get(path))),
  );
}

function route(method, path, operation) {
  const schemaOf = (part) => part?.content?.["application/json"]?.schema;
  const [taken, given] = [schemaOf(operation.requestBody), schemaOf(operation.responses[200])];
  const body = taken && resolved(taken);
  const query = operation.parameters?.map(({ name, required, schema }) => `${name}${required ? "" : "?"}: ${typeOf(schema)}`);
  const part = (title, text, note) => text && h("div", {}, h("h2", {}, title), note && h("p", {}, prose(note)), h("pre", {}, text));
  const [summary, ...more] = (operation.description ?? "").split("\n\n");
  return h(
    "details",
    {},
    h("summary", {}, h("code", {}, `${method} ${path}`), " ", h("span.quiet", {}, prose(summary))),
    h(
      "div.stack",
      {},
      more.map((text) => h("p", {}, prose(text))),
      part("Query", query?.join("\n")),
      part("Body", body && typeOf(body), body?.description),
      part("Answer", given && typeOf(given)),
      form(method, path, operation, body),
    ),
  );
}

function draw() {
  const routes = Object.entries(description.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => route(method.toUpperCase(), path, operation)),
  );
  const token = h("input", { type: "password", autocomplete: "off", onchange: (event) => useToken(event.target.value) });
  patch(document.getElementById("app"), [
    h("header", {}, h("a.brand", { href: "./" }, "Complete the look"), h("a", { href: "openapi.json" }, "openapi.json")),
    h("main", {}, h("h1", {}, "jaxnor’s API"), h("label.field", {}, h("span", {}, "Token, if the server has one"), token), routes),
  ]);
}

draw();
