// The API's reference page, drawn from its OpenAPI description. Any GET can be tried in place.

import { address, get, hideToken } from "./api.js";
import { h } from "./dom.js";
import { capitalised } from "./wording.js";

hideToken();
const spec = await get("openapi.json");
const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, details]) => ({ path, method, ...details })),
);
for (const tag of new Set(operations.map(({ tags }) => tags[0]))) {
  const tagged = operations.filter(({ tags }) => tags[0] === tag).map(operation);
  const card = h("div", { class: "card" }, tagged);
  document.querySelector("main").append(h("h2", {}, capitalised(tag)), card);
}

function operation({ path, method, description = "", parameters = [], requestBody, responses }) {
  const [status, success] = Object.entries(responses).find(([code]) => code.startsWith("2"));
  const rows = parameters.map((each) => row(each.name, { ...each.schema, ...each }, each.required));
  const types = Object.keys(success.content ?? {}).join(" or ");
  return h(
    "details",
    {},
    h(
      "summary",
      {},
      h("span", { class: `badge ${method}` }, method.toUpperCase()),
      h("code", {}, path),
      h("small", {}, prose(description)),
    ),
    rows.length > 0 && [h("h3", {}, "Parameters"), h("dl", {}, rows)],
    requestBody && [h("h3", {}, "JSON body"), fields(jsonSchema(requestBody))],
    [h("h3", {}, `Answer: ${status} ${types}`), fields(jsonSchema(success))],
    [h("h3", {}, "Example"), h("pre", {}, curl(method, path, parameters, requestBody))],
    method === "get" && trial(path, parameters),
  );
}

function curl(method, path, parameters, requestBody) {
  const needed = parameters.filter((each) => each.required && each.in === "query");
  const query = Object.fromEntries(needed.map(({ name }) => [name, "p01"]));
  const url = new URL(address(path.slice(1).replace(/{\w+}/, "1"), query), location);
  const body = requestBody?.content["application/json"].example;
  const words = [
    `curl ${method === "get" ? "" : `-X ${method.toUpperCase()} `}'${url}'`,
    '-H "Authorization: Bearer $EDGEADAPT_TOKEN"',
    body && `--json '${JSON.stringify(body)}'`,
  ];
  return words.filter(Boolean).join(" \\\n  ");
}

function jsonSchema({ content }) {
  return content?.["application/json"]?.schema ?? {};
}

function resolved(schema) {
  return schema.$ref ? spec.components.schemas[schema.$ref.split("/").at(-1)] : schema;
}

/** The fields of the object that a schema is, may be, or is a list of. */
function fields(schema) {
  const { properties, required = [], items, anyOf } = resolved(schema);
  if (items || anyOf) return fields(items ?? anyOf[0]);
  if (!properties) return null;
  const rows = Object.entries(properties).map(([name, each]) =>
    row(name, each, required.includes(name)),
  );
  return h("dl", {}, rows);
}

function row(name, schema, isRequired) {
  const fallback = schema.default == null ? "" : `, by default ${JSON.stringify(schema.default)}`;
  const type = h(
    "span",
    { class: "muted" },
    typeOf(schema),
    !isRequired && `; optional${fallback}`,
  );
  const about = schema.description && h("p", {}, prose(schema.description));
  return h(
    "div",
    {},
    h("dt", {}, h("code", {}, name), " ", type),
    h("dd", {}, about, fields(schema)),
  );
}

function typeOf(schema) {
  const { anyOf, enum: choices, items, prefixItems, type } = resolved(schema);
  if (anyOf) return anyOf.map(typeOf).join(" or ");
  if (choices) return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  if (prefixItems) return `[${prefixItems.map(typeOf).join(", ")}]`;
  return items ? `list of ${typeOf(items)}` : (type ?? "any");
}

/** Docstrings put code between backticks. */
function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
}

/** The answer opens in a tab of its own, which suits JSON, pages, downloads and streams alike. */
function trial(path, parameters) {
  function onsubmit(event) {
    event.preventDefault();
    const values = new Map(new FormData(event.target));
    const filled = path.slice(1).replace(/{(\w+)}/g, (_, name) => {
      const value = encodeURIComponent(values.get(name));
      values.delete(name);
      return value;
    });
    open(address(filled, Object.fromEntries(values)));
  }

  const inputs = parameters.map(({ name, required }) =>
    h("input", { name, required, placeholder: name, "aria-label": name }),
  );
  return h(
    "form",
    { class: "actions", onsubmit },
    inputs,
    h("button", { class: "button" }, "Try it"),
  );
}
