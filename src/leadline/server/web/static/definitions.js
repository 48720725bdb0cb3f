// The team's rules, terms and verified queries: their panel, and the forms that save them.

import { call, request } from "./api.js";
import { announce, button, byId, confirmed, el, fill, problem, shown } from "./dom.js";
import { SearchedList } from "./lists.js";

const KINDS = {
  rule: { title: "rule", keys: ["table", "text", "filter"] },
  term: { title: "term", keys: ["name", "meaning"] },
  query: { title: "verified query", keys: ["question", "sql"] },
};
const LABELS = {
  table: "Table",
  text: "Rule",
  filter: "Filter, in SQL (optional)",
  name: "Term",
  meaning: "Meaning",
  question: "The question that it answers",
  sql: "SQL",
};
const CODE = ["filter", "sql"];

const definitions = new SearchedList({
  path: "definitions",
  search: byId("definition-search"),
  list: byId("definitions"),
  size: 50,
  entry: listed,
  empty: (words) => (words ? "No definition matches." : "No rules, terms or verified queries yet."),
});
let role = null;

export const listDefinitions = () => definitions.load();

/** A role changes only its own entries. */
export function setRole(name) {
  role = name;
}

function listed(entry) {
  const { title, keys } = KINDS[entry.kind];
  const [subject, ...rest] = keys;
  const path = `definitions/${entry.id}`;
  const trouble = el("div");
  const edit = () => form(`Edit the ${title}`, keys, entry, (json) => call(path, { method: "PATCH", json }));
  const withdraw = async () => {
    const explanation = "Later answers will no longer follow it.";
    if (!(await confirmed(`Withdraw this ${title}?`, explanation, "Withdraw"))) return;
    await call(path, { method: "DELETE" }).then(listDefinitions, (error) => fill(trouble, problem(error)));
  };
  const own = el("div", {}, button(".quiet", "Edit", edit), button(".quiet", "Withdraw", withdraw));
  return el(
    "details.table.definition",
    {},
    el(
      "summary",
      { title: entry[subject] },
      el("span.name", {}, entry.kind === "rule" ? entry.text : entry[subject]),
      el("small", {}, entry.kind === "rule" ? `rule for ${entry.table}` : title),
    ),
    el(
      "div.about",
      {},
      rest.map((key) => key !== "text" && entry[key] && el(CODE.includes(key) ? "code" : "p", { dir: "auto" }, entry[key])),
      (entry.role ?? null) === role ? own : el("small", {}, "It serves every role."),
      trouble,
    ),
  );
}

/** Show values for a person to change and save. Resolves to whether they were saved. */
function form(title, keys, values, save) {
  const dialog = el("dialog.wide", { ariaLabel: title });
  const trouble = el("div");
  const fields = keys.map((name) => {
    const properties = { name, value: values[name] ?? "", required: name !== "filter", rows: 1 };
    return el("label", {}, LABELS[name], el(CODE.includes(name) ? "textarea.code" : "textarea", properties));
  });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await save(Object.fromEntries(new FormData(event.target)));
      dialog.close("saved");
      announce("Saved.");
      listDefinitions();
    } catch (error) {
      fill(trouble, problem(error));
    }
  };
  const actions = el("div.actions", {}, button("", "Cancel", () => dialog.close()), el("button.primary", {}, "Save"));
  fill(dialog, el("form.stack", { onsubmit }, el("h2", {}, title), fields, trouble, actions));
  return shown(dialog, "saved");
}

const add = (kind, values = {}) =>
  form(`Add a ${KINDS[kind].title}`, KINDS[kind].keys, values, (json) =>
    call("definitions", { json: { ...json, kind } }),
  );

export function ruleKeeper(rule) {
  const keep = button("", "Keep as a rule", async () => {
    if (await add("rule", rule)) replaceWithMark(keep, "✓ Kept as a rule");
  });
  return keep;
}

export function verifier({ trail_id: id, standalone_question: question }) {
  const save = (json) => request(`answers/${id}/verify`, { json });
  const mark = button("", "Mark as verified", async () => {
    if (await form("Verify this SQL", ["question"], { question }, save)) replaceWithMark(row, "✓ Verified");
  });
  const row = el("div.verify", {}, el("span", {}, "Is this right?"), mark);
  return row;
}

function replaceWithMark(element, text) {
  const mark = el("span.tag.verified", { tabIndex: -1 }, text);
  element.replaceWith(mark);
  mark.focus();
}

fill(
  byId("definition-adders"),
  Object.keys(KINDS).map((kind) => button("", `Add a ${kind}`, () => add(kind))),
);
