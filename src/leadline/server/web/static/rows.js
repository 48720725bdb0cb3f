// A result's paged table, its chart and its downloads.

import { call, fetched, request } from "./api.js";
import { button, counted, el, fill, grouped, problem } from "./dom.js";

const PAGE_ROWS = 10;
const HELD_MS = 60_000;
const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet", json: "JSON" };
const dark = matchMedia("(prefers-color-scheme: dark)");

export function resultTable(answer) {
  const body = el("tbody");
  const place = el("span", { role: "status" });
  const trouble = el("div");
  const previous = button(".quiet", "Previous", () => turnTo(offset - PAGE_ROWS));
  const next = button(".quiet", "Next", () => turnTo(offset + PAGE_ROWS));
  const isPaged = answer.row_count > PAGE_ROWS;
  let offset = 0;

  async function turnTo(wanted) {
    if (wanted < 0 || (wanted > 0 && wanted >= answer.row_count)) return;
    offset = wanted;
    const end = Math.min(wanted + PAGE_ROWS, answer.row_count);
    try {
      const path = `answers/${answer.trail_id}/rows?offset=${wanted}&limit=${PAGE_ROWS}`;
      const rows = end <= answer.rows.length ? answer.rows.slice(wanted, end) : (await call(path)).rows;
      if (wanted !== offset) return;
      fill(body, tableRows(rows, answer.numeric));
      fill(trouble);
    } catch (error) {
      fill(trouble, problem(error));
      return;
    }
    const total = counted(answer.row_count, "row");
    place.textContent = isPaged ? `${grouped(wanted + 1)}–${grouped(end)} of ${total}` : total;
    // Not `disabled`, which would take the focus from someone paging by keyboard.
    previous.ariaDisabled = wanted === 0;
    next.ariaDisabled = end === answer.row_count;
  }

  async function download(format) {
    try {
      const { url } = await call(`answers/${answer.trail_id}/link?format=${format}`, { method: "POST" });
      // Excel may be unable to hold the rows, and a browser would not say why a download failed.
      const href = format === "xlsx" ? await held(url) : url;
      el("a", { href, download: `leadline-${answer.trail_id.slice(0, 15)}.${format}` }).click();
      fill(trouble);
    } catch (error) {
      fill(trouble, problem(error));
    }
  }

  turnTo(0);
  const headings = answer.columns.map((name, index) =>
    el(answer.numeric[index] ? "th.number" : "th", { scope: "col" }, name),
  );
  const downloads = Object.entries(FORMATS).map(([format, label]) =>
    button(".quiet", label, () => download(format), { ariaLabel: `Download ${label}` }),
  );
  const table = el("table", {}, el("thead", {}, el("tr", {}, headings)), body);
  return el(
    "div.result",
    {},
    el("div.grid", { tabIndex: 0, role: "region", ariaLabel: "Rows" }, table),
    el(
      "div.under",
      {},
      el("div", {}, place, isPaged && [previous, next]),
      el("div", {}, el("span", {}, "Download"), downloads),
    ),
    trouble,
  );
}

async function held(url) {
  const href = URL.createObjectURL(await (await fetched(url)).blob());
  setTimeout(() => URL.revokeObjectURL(href), HELD_MS);
  return href;
}

function tableRows(rows, numeric) {
  const writers = numeric.map((_, index) => writerFor(rows.map((row) => row[index])));
  const cell = (value, index) =>
    el(
      `td${numeric[index] ? ".number" : ""}${value === null ? ".null" : ""}`,
      {},
      el("div", { dir: "auto" }, value === null ? "NULL" : writers[index](value)),
    );
  return rows.map((row) => el("tr", {}, row.map(cell)));
}

/** Floats lose the noise in their last digits, and cents line up. Whole numbers may be ids. */
function writerFor(values) {
  const plain = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  const tidy = (value) => Number(Math.abs(value) < 1e10 ? value.toPrecision(12) : value.toFixed(2));
  const numbers = values.filter((value) => typeof value === "number").map(tidy);
  const hasCents =
    numbers.some((value) => /\.\d\d$/.test(value)) &&
    numbers.every((value) => /^-?\d+(\.\d\d?)?$/.test(value));
  return (value) => {
    if (typeof value !== "number") return plain(value);
    return hasCents ? tidy(value).toLocaleString("en", { minimumFractionDigits: 2 }) : String(tidy(value));
  };
}

/** The server draws the chart. Shown as an image, it can neither run nor fetch anything. */
export function chart(answer) {
  const image = el("img", { alt: answer.chart, onload: () => URL.revokeObjectURL(image.src) });
  const figure = el("figure.chart");
  let drawn;
  figure.redraw = async () => {
    const width = Math.min(2000, Math.floor(figure.clientWidth / 20) * 20);
    const wanted = `theme=${dark.matches ? "dark" : "light"}&width=${width}`;
    if (width < 200 || wanted === drawn) return;
    drawn = wanted;
    try {
      const svg = await (await request(`answers/${answer.trail_id}/chart?${wanted}`)).blob();
      if (wanted !== drawn) return;
      image.src = URL.createObjectURL(svg);
      fill(figure, image);
    } catch (error) {
      fill(figure, problem(error));
    }
  };
  new ResizeObserver(figure.redraw).observe(figure);
  return figure;
}

dark.addEventListener("change", () => {
  for (const figure of document.querySelectorAll(".chart")) figure.redraw();
});
