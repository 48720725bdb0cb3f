// A result's paged table, its chart and its downloads.

import { call, fetched, request } from "./api.js";
import { button, counted, el, fill, grouped, problem } from "./dom.js";
import { grid } from "./grid.js";

const PAGE_SIZES = [10, 50, 200];
const HELD_MS = 60_000;
const FORMATS = { csv: "CSV", xlsx: "Excel", parquet: "Parquet", json: "JSON" };
const dark = matchMedia("(prefers-color-scheme: dark)");

export function resultTable(answer) {
  const total = answer.row_count;
  const place = el("span", { role: "status" });
  const trouble = el("div");
  const step = (label, pages) => {
    const turn = () => turnTo({ offset: wanted.offset + pages * wanted.limit });
    return el("button.quiet", { type: "button", onclick: turn }, label);
  };
  const [previous, next] = [step("Previous", -1), step("Next", 1)];
  const jump = el("input", { type: "number", min: 1, ariaLabel: "Page" });
  const pages = el("span");
  const sizes = PAGE_SIZES.map((size) => el("option", { value: size }, `${size} rows`));
  const size = el("select", { ariaLabel: "Rows on a page" }, sizes);
  const part = (from, to) => ({ rows: answer.rows.slice(from, to), cells: answer.cells.slice(from, to) });
  const table = grid(
    { ...answer, ...part(0, PAGE_SIZES[0]) },
    { label: "Rows", onSort: total > 1 && sortBy },
  );
  let shown = { offset: 0, limit: PAGE_SIZES[0], sort: null, descending: false };
  let wanted = shown;

  /** A column goes from ascending to descending, and then back to the query's own order. */
  function sortBy(index) {
    const isAgain = wanted.sort === index;
    const sort = isAgain && wanted.descending ? null : index;
    turnTo({ offset: 0, sort, descending: isAgain && !wanted.descending });
  }

  async function turnTo(change) {
    const view = { ...wanted, ...change };
    if (view.offset < 0 || view.offset >= total) return;
    wanted = view;
    try {
      const rows = await rowsOf(view);
      if (wanted !== view) return;
      table.show(rows, (shown = view));
      fill(trouble);
    } catch (error) {
      if (wanted !== view) return;
      wanted = shown;
      fill(trouble, problem(error));
    }
    showPlace();
  }

  function rowsOf({ offset, limit, sort, descending }) {
    const end = Math.min(offset + limit, total);
    if (sort === null && end <= answer.rows.length) return part(offset, end);
    const query = new URLSearchParams({ offset, limit, ...(sort !== null && { sort, descending }) });
    return call(`answers/${answer.trail_id}/rows?${query}`);
  }

  function showPlace() {
    const { offset, limit } = shown;
    const end = Math.min(offset + limit, total);
    const range = total > limit ? `${grouped(offset + 1)}–${grouped(end)} of ` : "";
    place.textContent = range + counted(total, "row");
    Object.assign(jump, { value: offset / limit + 1, max: Math.ceil(total / limit) });
    pages.textContent = `of ${grouped(Math.ceil(total / limit))}`;
    size.value = limit;
    // Not `disabled`, which would take the focus from someone paging by keyboard.
    previous.ariaDisabled = offset === 0;
    next.ariaDisabled = end === total;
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

  jump.onchange = () => {
    const page = Math.min(Math.max(Math.round(jump.valueAsNumber) || 1, 1), jump.max);
    turnTo({ offset: (page - 1) * wanted.limit });
  };
  size.onchange = () => {
    const limit = Number(size.value);
    turnTo({ limit, offset: wanted.offset - (wanted.offset % limit) });
  };
  showPlace();
  const downloads = Object.entries(FORMATS).map(([format, label]) =>
    button(".quiet", label, () => download(format), { ariaLabel: `Download ${label}` }),
  );
  const isPaged = total > PAGE_SIZES[0];
  return el(
    "div.result",
    {},
    table.element,
    el(
      "div.under",
      {},
      el("div", {}, place, isPaged && size),
      isPaged && el("div", {}, previous, jump, pages, next),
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
    figure.ariaBusy = true;
    try {
      const svg = await (await request(`answers/${answer.trail_id}/chart?${wanted}`)).blob();
      if (wanted !== drawn) return;
      image.src = URL.createObjectURL(svg);
      fill(figure, image);
    } catch (error) {
      fill(figure, problem(error));
    }
    figure.ariaBusy = false;
  };
  new ResizeObserver(figure.redraw).observe(figure);
  return figure;
}

dark.addEventListener("change", () => {
  for (const figure of document.querySelectorAll(".chart")) figure.redraw();
});
