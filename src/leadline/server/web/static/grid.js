// Rows as a table. The server writes each cell, as it does for a sentence or a terminal.

import { button, counted, el, fill } from "./dom.js";

/** With `onSort`, each heading is a button that passes it the column's index. */
export function grid({ columns, types, numeric, ...page }, { label, onSort }) {
  const headings = columns.map((name, index) =>
    el(
      numeric[index] ? "th.number" : "th",
      { scope: "col" },
      onSort ? button(".sort", name, () => onSort(index), { title: "Sort by this column" }) : name,
      types && el("code", {}, types[index].toLowerCase()),
    ),
  );
  const body = el("tbody");
  const table = el(columns.length < 4 ? "table.few" : "table", {}, el("thead", {}, el("tr", {}, headings)), body);
  const box = el("div.grid", { tabIndex: 0, role: "group", ariaLabel: label }, table);
  const hint = el("p.beyond", { hidden: true });
  const measure = () => {
    const edge = box.getBoundingClientRect().right + 1;
    const beyond = headings.filter((each) => each.getBoundingClientRect().right > edge).length;
    hint.hidden = box.scrollWidth <= box.clientWidth;
    hint.textContent = beyond ? `${counted(beyond, "more column")} →` : "← More columns";
  };
  const observer = new ResizeObserver(measure);
  for (const each of [box, table]) observer.observe(each);
  box.onscroll = measure;

  function show({ rows, cells }, order) {
    const line = (texts, row) => texts.map((text, at) => cell(text, rows[row][at], numeric[at]));
    fill(body, cells.map((texts, row) => el("tr", {}, line(texts, row))));
    const direction = order?.descending ? "descending" : "ascending";
    headings.forEach((each, index) => (each.ariaSort = order?.sort === index ? direction : null));
  }

  show(page);
  return { element: el("div", {}, hint, box), show };
}

function cell(text, exact, isNumber) {
  const selector = `td${isNumber ? ".number" : ""}${exact === null ? ".null" : ""}`;
  const isRounded = isNumber && exact !== null && Number(text.replaceAll(",", "")) !== Number(exact);
  const content = el("div", { dir: "auto" }, text);
  return el(selector, isRounded ? { title: exact } : {}, content);
}
