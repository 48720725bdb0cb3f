// The side panel's tables: search, columns, lineage and uploads.

import { call, request } from "./api.js";
import { button, byId, counted, el, fill, problem } from "./dom.js";

const TYPING_PAUSE_MS = 200;
let searches = 0;
let uploadBytes = Infinity;

/** List the tables that match the search box, and return them. */
export async function listTables(opened) {
  const mine = ++searches;
  try {
    const tables = await call(`tables?q=${encodeURIComponent(byId("search").value)}`);
    if (mine === searches) {
      const shown = [...document.querySelectorAll(".table[open] > summary")];
      const open = opened ? [opened] : shown.map((summary) => summary.title);
      const entries = tables.map((table) => entry(table, open.includes(table.id)));
      fill(byId("tables"), entries, !tables.length && el("p.empty", {}, "No table matches."));
    }
    return tables;
  } catch (error) {
    fill(byId("tables"), problem(error));
    return [];
  }
}

function entry(table, open) {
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
  );
  const details = el("details.table", { open }, summary, body);
  details.ontoggle = async () => {
    if (!details.open) return;
    const shown = await call(`tables/${encodeURIComponent(table.id)}`).then(described, problem);
    fill(body, shown);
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
  const related = (title, ids) =>
    ids.length && el("div.related", {}, el("h3", {}, title), [...new Set(ids)].map(tableLink));
  return [
    table.description && el("p", {}, table.description),
    ...table.remarks.map((remark) => el("p.notice.warning", {}, remark)),
    el("ul.columns", {}, columns),
    related("Joins to", table.joins.map((join) => join.table)),
    related("Built from", table.upstream),
    related("Feeds", table.downstream),
  ];
}

const tableLink = (id) => button(".link", id, () => reveal(id));

async function reveal(id) {
  byId("search").value = id;
  await listTables(id);
  (document.querySelector(".table[open] > summary") ?? byId("search")).focus();
}

export function showUploads(overview) {
  uploadBytes = overview.upload_bytes;
  byId("file").accept = overview.upload_suffixes.join(",");
  const items = overview.uploads.map((name) => {
    const remove = button(".quiet", "Remove", () => change(`Removing ${name}…`, () => drop(name)));
    remove.ariaLabel = `Remove ${name}`;
    return el("li", {}, el("span", {}, name), remove);
  });
  fill(byId("uploads"), items);
}

const uploadPath = (name) => `uploads/${encodeURIComponent(name)}`;

async function drop(name) {
  await request(uploadPath(name), { method: "DELETE" });
  byId("search").value = "";
  await listTables();
  return `Removed ${name}.`;
}

async function add(file) {
  if (file.size > uploadBytes) {
    throw new Error(`${file.name} is over the limit of ${uploadBytes / 2 ** 20} MB.`);
  }
  const { name, tables } = await call(uploadPath(file.name), { method: "PUT", body: file });
  if (tables.length) await reveal(tables[0].id);
  return `Added ${counted(tables.length, "table")} from ${name}.`;
}

async function change(waiting, work) {
  const note = byId("upload-note");
  Object.assign(note, { textContent: waiting, className: "" });
  try {
    note.textContent = await work();
    showUploads(await call("overview"));
  } catch (error) {
    Object.assign(note, { textContent: error.message, className: "problem" });
  }
}

async function upload(files) {
  for (const file of files) await change(`Reading ${file.name}…`, () => add(file));
}

/** `onDrop` brings the panel into view when a file is dropped anywhere on the page. */
export function wireCatalog(onDrop) {
  let pause;
  byId("search").oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(listTables, TYPING_PAUSE_MS);
  };
  byId("upload").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    upload([...target.files]);
    target.value = "";
  };
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    onDrop();
    upload([...event.dataTransfer.files]);
  });
}
