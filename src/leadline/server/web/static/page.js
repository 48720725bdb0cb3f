// The conversation, the history, and the wiring of the page.

import { addressOf, adoptToken, ask, call, fromAddress, hasToken, keepToken } from "./api.js";
import { listTables } from "./catalog.js";
import { listDefinitions, setRole } from "./definitions.js";
import { button, byId, confirmed, el, fill, once, problem, timeText } from "./dom.js";
import { SearchedList } from "./lists.js";
import { listMetrics } from "./metrics.js";
import { listReports } from "./reports.js";
import { statusTag, Turn } from "./turn.js";
import { showUploads, wireUploads } from "./uploads.js";

const GROUPING_COLUMN = /(^|_)(status|category|country|region|type|segment|department)$/i;
const question = byId("question");
const touch = matchMedia("(pointer: coarse)");
const pastQuestions = new SearchedList({
  path: "answers",
  search: byId("history-search"),
  list: byId("history"),
  size: 50,
  entry: (past) =>
    el(
      "button.past",
      { onclick: once(() => reopen(past.trail_id)), title: past.question },
      el("span.name", {}, past.question),
      el("small", {}, timeText(past.created), statusTag(past.status)),
    ),
  empty: (words) => (words ? "No question matches." : "No questions yet."),
});
let running = null;
let lastAnswer = null;
let lastTurn = null;
let isAdmitted = false;

const actions = {
  ask(text, follows, title = text) {
    work(title, (turn, signal) => {
      const steps = [];
      const onStep = (step) => {
        steps.push(step);
        turn.working(steps);
      };
      return ask({ question: text, follows }, onStep, (slow) => turn.progress(slow), signal);
    });
  },
  report(title, path, json) {
    work(title, (turn, signal) => call(path, { json, signal }));
  },
  metric(title, json) {
    work(title, (turn, signal) => call("metrics", { json, signal }));
  },
  run(edit) {
    const { query, follows, isTyped } = edit;
    const produce = (turn, signal) => call("sql", { json: { query, follows }, signal });
    work(isTyped ? "Edited SQL" : "Suggested SQL", produce, edit);
  },
};

/** One thing runs at a time. Resolves to whether the way is clear for another. */
async function stopRunning() {
  const explanation = "It has not been answered yet.";
  if (running && !(await confirmed("Cancel the running question?", explanation, "Cancel it"))) {
    return false;
  }
  running?.abort();
  return true;
}

function addTurn(element) {
  byId("thread").append(element);
  showSide(false);
  refresh();
}

/** Add a turn, and fill it with the answer that `produce` gives. */
async function work(title, produce, edit) {
  if (running && !(await stopRunning())) return;
  const turn = new Turn(title, actions, edit);
  const controller = (running = new AbortController());
  const retry = async () => {
    if (running && !(await stopRunning())) return;
    turn.element.remove();
    running = null;
    work(title, produce, edit);
  };
  turn.working();
  addTurn(turn.element);
  turn.element.scrollIntoView();
  if (edit || document.activeElement.closest(".turn")) leaveFocus();
  try {
    const answer = await produce(turn, controller.signal);
    turn.show(answer, title && retry);
    follow(answer.trail_id);
    lastTurn = turn;
  } catch (error) {
    if (controller.signal.aborted) turn.stopped("cancelled", "Stopped before an answer.", retry);
    else turn.stopped(error.status === 403 ? "refused" : "failed", error.message, retry);
  }
  if (running !== controller) return;
  running = null;
  refresh();
  if (edit && !question.value) turn.focusEditor();
  else if (document.activeElement === question && !question.value) turn.focusReadings();
  if (title && !byId("history-panel").hidden) pastQuestions.load();
}

/** The address names the answer that the next question follows, so a reload returns to it. */
function follow(id) {
  lastAnswer = id;
  history.replaceState(null, "", addressOf(id));
}

function refresh() {
  const isEmpty = !byId("thread").children.length;
  byId("welcome").hidden = !isEmpty;
  byId("send").hidden = Boolean(running);
  byId("cancel").hidden = !running;
  question.placeholder = lastAnswer ? "Ask a follow-up" : "Ask a question about your data";
  if (!document.activeElement.offsetParent) leaveFocus();
}

/** Go back to the question box, unless a keyboard would then cover the answer. */
function leaveFocus() {
  if (touch.matches) document.activeElement.blur();
  else question.focus({ preventScroll: true });
}

async function startAfresh() {
  if (!(await stopRunning())) return false;
  running = lastTurn = null;
  follow(null);
  fill(byId("thread"));
  showSide(false);
  refresh();
  leaveFocus();
  return true;
}

async function reopen(id) {
  if (!(await startAfresh())) return;
  work("", (turn, signal) => call(`answers/${encodeURIComponent(id)}`, { signal }));
}

function showPanel(shown) {
  for (const name of ["tables", "metrics", "reports", "definitions", "history"]) {
    byId(`${name}-panel`).hidden = name !== shown;
    byId(`show-${name}`).ariaPressed = name === shown;
  }
  if (shown === "definitions") listDefinitions();
  if (shown === "history") pastQuestions.load();
}

/** On a narrow screen the side panel takes the conversation's place. */
function showSide(isShown) {
  document.body.classList.toggle("browsing", isShown);
  Object.assign(byId("menu"), { ariaExpanded: isShown, textContent: isShown ? "Back" : "Browse" });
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

/** Entering a token again comes through here too, and leaves the conversation as it is. */
async function open() {
  adoptToken();
  if (!hasToken()) return byId("gate").showModal();
  try {
    const overview = await call("overview");
    isAdmitted = true;
    byId("gate").close();
    Object.assign(byId("role"), { hidden: !overview.role, textContent: `Role: ${overview.role}` });
    setRole(overview.role);
    showUploads(overview);
    const named = fromAddress("answer");
    if (named && named !== lastAnswer) reopen(named);
    else follow(lastAnswer);
    listMetrics(actions.metric);
    listReports(actions.report);
    suggest(await listTables());
  } catch (error) {
    if (error.status === 401) return;
    isAdmitted = true;
    byId("gate").close();
    fill(byId("suggestions"), problem(error));
  }
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  if (running || !question.value.trim()) return;
  const text = question.value.trim();
  if (!lastTurn?.choose(text)) actions.ask(text, lastAnswer);
  question.value = "";
};
question.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") running?.abort();
  const isTyping = event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    showSide(false);
    question.focus();
  } else if (!running && lastTurn?.choose(event.key)) event.preventDefault();
  // The readings took the focus from the question box, so words still go there.
  else if (event.target.matches(".readings") && event.key.length === 1) question.focus();
});
byId("cancel").onclick = once(() => running?.abort());
byId("fresh").onclick = startAfresh;
byId("menu").onclick = () => showSide(!document.body.classList.contains("browsing"));
byId("show-tables").onclick = () => showPanel("tables");
byId("show-metrics").onclick = () => showPanel("metrics");
byId("show-reports").onclick = () => showPanel("reports");
byId("show-definitions").onclick = () => showPanel("definitions");
byId("show-history").onclick = () => showPanel("history");
byId("gate-form").onsubmit = (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  open();
};
// Without a token the page can do nothing, so Esc does not dismiss the prompt.
byId("gate").onclose = () => isAdmitted || byId("gate").showModal();
addEventListener("unauthorised", () => {
  isAdmitted = false;
  fill(byId("gate-note"), "That token is not accepted. A restarted server may have a new one.");
  if (!byId("gate").open) byId("gate").showModal();
});
addEventListener("hashchange", open);
wireUploads(addTurn);
open();
