// Uploads: adding files, settling how they are read, removing them and bringing them back.

import { call, request } from "./api.js";
import { listTables } from "./catalog.js";
import { announce, button, byId, confirmed, counted, el, fill, notice, problem, timeText } from "./dom.js";
import { grid } from "./grid.js";

const SETTINGS = {
  "decimal=point": "The point marks decimals",
  "decimal=comma": "The comma marks decimals",
  "dates=dmy": "Day first",
  "dates=mdy": "Month first",
  "dates=ymd": "Year first",
  "header=none": "There is no header",
  "totals=keep": "Keep the totals rows",
  "notes=keep": "Keep it as data",
  "labels=keep": "Keep the labels as written",
  "type=number": "Read as numbers",
  "type=date": "Read as dates",
  "type=text": "Keep as text",
};
let uploadBytes = Infinity;
let names = [];
let addTurn;

const uploadPath = (name) => `uploads/${encodeURIComponent(name)}`;

export function showUploads({ uploads, removed, upload_bytes, upload_suffixes }) {
  uploadBytes = upload_bytes;
  names = uploads;
  byId("file").accept = upload_suffixes.join(",");
  const act = (verb, name, work) =>
    button(".quiet", verb, () => change(work), { ariaLabel: `${verb} ${name}` });
  const inUse = uploads.map((name) => {
    const link = button(".link", name, () => reopen(name), { title: "See how it was read" });
    return el("li", {}, link, act("Remove", name, () => remove(name)));
  });
  const restorable = removed.map(({ id, name, removed: time }) =>
    el(
      "li",
      {},
      el("span", {}, name, el("small", {}, timeText(time))),
      act("Restore", name, () => restore(id)),
      act("Erase", name, () => erase(id, name)),
    ),
  );
  fill(byId("uploads"), inUse);
  fill(byId("removed-uploads"), restorable);
  byId("removed").hidden = !removed.length;
}

const reopen = (name) => preview(name, () => call(uploadPath(name))).reveal();

/** For a table of an upload, a button that leads to where its guesses are settled. */
export function settler(tableId = "") {
  const name = names.find((each) => each.split(".")[0] === tableId.split(".")[0]);
  return name && button("", "Settle it here", () => reopen(name));
}

async function refresh() {
  const overview = await call("overview");
  showUploads(overview);
  listTables();
  return overview;
}

/** Do some work on the uploads, and show what it resolves to. */
async function change(work) {
  try {
    fill(byId("upload-note"), await work());
  } catch (error) {
    fill(byId("upload-note"), problem(error));
  }
  if (!document.activeElement.offsetParent) byId("upload").focus();
}

async function remove(name) {
  const explanation = "Questions will no longer read it. You can restore it afterwards.";
  if (!(await confirmed(`Remove ${name}?`, explanation, "Remove"))) return;
  await request(uploadPath(name), { method: "DELETE" });
  const { id } = (await refresh()).removed.find((each) => each.name === name);
  return [`Removed ${name}. `, button(".quiet", "Undo", () => change(() => restore(id)))];
}

async function restore(id) {
  const { name } = await call(`removed/${id}/restore`, { method: "POST" });
  await refresh();
  return `Restored ${name}.`;
}

async function erase(id, name) {
  if (!(await confirmed(`Erase ${name}?`, "This cannot be undone.", "Erase"))) return;
  await request(`removed/${id}`, { method: "DELETE" });
  await refresh();
  return `Erased ${name}.`;
}

async function send(file) {
  if (file.size > uploadBytes) {
    throw new Error(`${file.name} is over the limit of ${uploadBytes / 2 ** 20} MB.`);
  }
  const put = (headers) => call(uploadPath(file.name), { method: "PUT", body: file, headers });
  const upload = await put({ "If-None-Match": "*" }).catch(async (error) => {
    if (error.status !== 412) throw error;
    const explanation = `${error.message} The old one can be restored afterwards.`;
    if (await confirmed(`Replace ${file.name}?`, explanation, "Replace")) return put();
    throw new Error("The file that was already uploaded is kept.");
  });
  await refresh();
  return upload;
}

/** Add a card for a file, and fill it with the upload that `load` resolves to. */
function preview(title, load) {
  const card = el("div.card", { ariaBusy: true }, el("p.waiting", {}, "Reading…"));
  const heading = el("h2", { dir: "auto", tabIndex: -1 }, title);
  const turn = el("article.turn.upload", {}, heading, card);
  const trouble = el("div");
  const show = (upload) => {
    const reread = (read) =>
      call(uploadPath(upload.name), { method: "PATCH", json: { read } }).then(
        (again) => (show(again), heading.focus(), listTables()),
        (error) => fill(trouble, problem(error)),
      );
    fill(card, howItWasRead(upload, reread), fill(trouble));
    announce(card.firstChild.textContent);
  };
  addTurn(turn);
  const done = load()
    .then(show, (error) => fill(card, problem(error)))
    .finally(() => (card.ariaBusy = false));
  return { done, reveal: () => turn.scrollIntoView() };
}

function howItWasRead({ name, tables, read }, reread) {
  const guess = ({ text, weight, choices }) => {
    const buttons = choices.map((choice) => {
      const [, key, value] = choice.match(/^(.+?)=(.+)$/s);
      return button("", described(key, value), () => reread({ ...read, [key]: value }));
    });
    return notice(text, weight !== "info" || choices.length, buttons);
  };
  const chosen = Object.entries(read).map(([key, value]) => {
    const others = Object.fromEntries(Object.entries(read).filter(([other]) => other !== key));
    const undo = button(".quiet", "Undo", () => reread(others));
    return notice(`You chose: ${described(key, value)}.`, false, [undo]);
  });
  const sections = tables.flatMap((table) => [
    el("h3", {}, table.id.split(".").pop(), el("small", {}, sizeOf(table))),
    table.guesses.map(guess),
    grid(table, { label: `First rows of ${table.id}` }).element,
    table.column_count > table.columns.length &&
      el("p.hint", {}, `These are its first ${table.columns.length} columns. Tables lists them all.`),
  ]);
  const title = `Read ${counted(tables.length, "table")} from ${name}.`;
  return [el("p.text.plain", {}, title), ...chosen, ...sections.flat()];
}

const sizeOf = ({ row_estimate: rows, column_count: columns }) =>
  [rows !== null && counted(rows, "row"), counted(columns, "column")].filter(Boolean).join(" · ");

function described(key, value) {
  const setting = key.split(".").pop();
  if (setting === "header" && value !== "none") return `The header is row ${value}`;
  return SETTINGS[`${setting}=${value}`] ?? `Read ${setting} as ${value}`;
}

/** Each file gets a card of its own, so that one's success hides no other's error. */
function upload(files) {
  let before = Promise.resolve();
  const cards = files.map((file) => {
    const card = preview(file.name, () => before.then(() => send(file)));
    before = card.done;
    return card;
  });
  cards[0]?.reveal();
}

/** `add` puts an element into the conversation, and brings that into view. */
export function wireUploads(add) {
  addTurn = add;
  byId("upload").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    upload([...target.files]);
    target.value = "";
  };
  const showTarget = (isShown) => document.body.classList.toggle("dropping", isShown);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showTarget(true);
  });
  addEventListener("dragleave", () => showTarget(false));
  addEventListener("drop", (event) => {
    showTarget(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    upload([...event.dataTransfer.files]);
  });
}
