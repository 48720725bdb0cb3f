// The conversation, the history, and the wiring of the page.

import { adoptToken, ask, call, fromAddress, hasToken, keepToken } from "./api.js";
import { listTables, showUploads, wireCatalog } from "./catalog.js";
import { button, byId, el, fill, problem } from "./dom.js";
import { listMetrics } from "./metrics.js";
import { statusTag, Turn } from "./turn.js";

const GROUPING_COLUMN = /(^|_)(status|category|country|region|type|segment|department)$/i;
const question = byId("question");
let running = null;
let lastAnswer = null;

const actions = {
  ask(text, follows) {
    work(text, (turn, signal) => {
      const steps = [];
      const onStep = (step) => {
        steps.push(step);
        turn.working(steps);
      };
      return ask({ question: text, follows }, onStep, signal);
    });
  },
  metric(title, json) {
    showSide(false);
    work(title, (turn, signal) => call("metrics", { json, signal }));
  },
  run(query, follows) {
    work("Edited SQL", (turn, signal) => call("sql", { json: { query, follows }, signal }));
  },
};

/** Add a turn, and fill it with the answer that `produce` gives. One runs at a time. */
async function work(title, produce) {
  running?.abort();
  const turn = new Turn(title, actions);
  const controller = (running = new AbortController());
  const retry = () => {
    turn.element.remove();
    work(title, produce);
  };
  byId("thread").append(turn.element);
  turn.working();
  refresh();
  turn.element.scrollIntoView();
  try {
    const answer = await produce(turn, controller.signal);
    turn.show(answer, title && retry);
    follow(answer.trail_id);
  } catch (error) {
    if (controller.signal.aborted) turn.stopped("cancelled", "Stopped before an answer.", retry);
    else turn.stopped("failed", error.message, retry);
  }
  if (running !== controller) return;
  running = null;
  refresh();
  if (!byId("history-panel").hidden) listHistory();
}

/** The address names the answer that the next question follows, so a reload returns to it. */
function follow(id) {
  lastAnswer = id;
  history.replaceState(null, "", id ? `#answer=${id}` : location.pathname);
}

function refresh() {
  const isEmpty = !byId("thread").children.length;
  byId("welcome").hidden = !isEmpty;
  byId("send").hidden = Boolean(running);
  byId("cancel").hidden = !running;
  question.placeholder = isEmpty ? "Ask a question about your data" : "Ask a follow-up";
  if (!document.activeElement.offsetParent) question.focus();
}

function startAfresh() {
  running?.abort();
  running = null;
  follow(null);
  fill(byId("thread"));
  showSide(false);
  refresh();
}

async function listHistory() {
  const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  const entry = (past) =>
    el(
      "button.past",
      { onclick: () => reopen(past.trail_id) },
      el("span.name", {}, past.question),
      el("small", {}, when.format(new Date(past.created)), statusTag(past.status)),
    );
  const listed = (all) => (all.length ? all.map(entry) : el("p.empty", {}, "No questions yet."));
  fill(byId("history"), await call("answers").then(listed, problem));
}

function reopen(id) {
  startAfresh();
  question.focus();
  work("", (turn, signal) => call(`answers/${encodeURIComponent(id)}`, { signal }));
}

function showPanel(shown) {
  for (const name of ["tables", "metrics", "history"]) {
    byId(`${name}-panel`).hidden = name !== shown;
    byId(`show-${name}`).ariaPressed = name === shown;
  }
  if (shown === "history") listHistory();
}

/** On a narrow screen the side panel takes the conversation's place. */
function showSide(isShown) {
  document.body.classList.toggle("browsing", isShown);
  Object.assign(byId("menu"), { ariaExpanded: isShown, textContent: isShown ? "Back" : "Tables" });
}

function suggest(tables) {
  const words = (name) => name.split(".").pop().replaceAll("_", " ");
  const usable = tables.filter((table) => !table.remarks.length);
  usable.sort((one, other) => other.row_estimate - one.row_estimate);
  const byGroup = new Map();
  for (const { id, columns } of usable) {
    const column = columns.find((name) => GROUPING_COLUMN.test(name));
    if (!column || byGroup.has(column)) continue;
    byGroup.set(column, `Count the ${words(id)} by ${words(column)}`);
  }
  const counts = usable.map((table) => `How many rows does ${words(table.id)} have?`);
  const texts = [...new Set([...byGroup.values(), ...counts])].slice(0, 3);
  fill(byId("suggestions"), texts.map((text) => button("", text, () => actions.ask(text, null))));
}

async function open() {
  if (!hasToken()) return byId("gate").showModal();
  try {
    const overview = await call("overview");
    byId("gate").close();
    Object.assign(byId("role"), { hidden: !overview.role, textContent: `Role: ${overview.role}` });
    showUploads(overview);
    if (fromAddress("answer")) reopen(fromAddress("answer"));
    listMetrics(actions.metric);
    suggest(await listTables());
  } catch (error) {
    fill(byId("tables"), problem(error));
  }
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  if (running || !question.value.trim()) return;
  actions.ask(question.value.trim(), lastAnswer);
  question.value = "";
};
question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") running?.abort();
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    showSide(false);
    question.focus();
  }
});
byId("cancel").onclick = () => running?.abort();
byId("fresh").onclick = () => {
  startAfresh();
  question.focus();
};
byId("menu").onclick = () => showSide(!document.body.classList.contains("browsing"));
byId("show-tables").onclick = () => showPanel("tables");
byId("show-metrics").onclick = () => showPanel("metrics");
byId("show-history").onclick = () => showPanel("history");
byId("gate-form").onsubmit = (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  open();
};
addEventListener("unauthorised", () => {
  fill(byId("gate-note"), "That token is not accepted. A restarted server may have a new one.");
  if (!byId("gate").open) byId("gate").showModal();
});
addEventListener("hashchange", () => location.reload());
wireCatalog(() => {
  showPanel("tables");
  showSide(true);
});
adoptToken();
open();
