// The side panel's tables: search, columns, joins and lineage.

import { call } from "./api.js";
import { button, byId, counted, el, fill, problem } from "./dom.js";
import { SearchedList } from "./lists.js";

const opened = new Set();
const tables = new SearchedList({
  path: "tables",
  search: byId("search"),
  list: byId("tables"),
  size: 30,
  entry,
  empty: (words) =>
    words ? `No table matches “${words}”. Try other words, or a column's name.` : "There are no tables yet.",
});

/** List the tables that match the search box, and return them. */
export const listTables = () => tables.load();

function entry(table) {
  const path = table.id.split(".");
  const size =
    table.row_estimate === null
      ? counted(table.column_count, "column")
      : counted(table.row_estimate, "row");
  const body = el("div.about");
  const summary = el(
    "summary",
    { title: table.id },
    el("span.name", {}, path.pop()),
    el("small", {}, [path.join("."), size].filter(Boolean).join(" · ")),
    table.remarks.length && el("small.remark", {}, table.remarks.join(" · ")),
  );
  const details = el("details.table", { open: opened.has(table.id) }, summary, body);
  details.ontoggle = async () => {
    if (!details.open) return opened.delete(table.id);
    opened.add(table.id);
    fill(body, await call(`tables/${encodeURIComponent(table.id)}`).then(described, problem));
  };
  return details;
}

function described(table) {
  const columns = table.columns.map(({ name, type, description }) =>
    el(
      "li",
      {},
      el("span", {}, name, table.primary_key.includes(name) && el("span.key", {}, "key")),
      el("code", {}, type.toLowerCase()),
      description && el("small", {}, description),
    ),
  );
  const related = (title, items) => items.length && el("div.related", {}, el("h2", {}, title), items);
  const joined = ({ columns, table: other, references, inferred }) => {
    const pairs = columns.map((own, at) => `${own} = ${other.split(".").pop()}.${references[at]}`);
    const on = `on ${pairs.join(" and ")}${inferred ? " (guessed from names)" : ""}`;
    return el("div", {}, tableLink(other), el("small", {}, on));
  };
  return [
    table.description && el("p", {}, table.description),
    el("ul.columns", {}, columns),
    related("Joins to", table.joins.map(joined)),
    related("Joined from", table.incoming_joins.map(joined)),
    related("Built from", table.upstream.map(tableLink)),
    related("Feeds", table.downstream.map(tableLink)),
  ];
}

const tableLink = (id) => button(".link", id, () => reveal(id));

async function reveal(id) {
  byId("search").value = id;
  opened.clear();
  opened.add(id);
  await listTables();
  (document.querySelector(".table[open] > summary") ?? byId("search")).focus();
}
