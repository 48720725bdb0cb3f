// One question and what came of it.

import { request } from "./api.js";
import { announce, button, counted, el, fill, problem } from "./dom.js";
import { chart, resultTable } from "./rows.js";
import { liveStep, shortened, trailList } from "./trail.js";

const STATUS = {
  refused: "Refused",
  failed: "Failed",
  unanswered: "No answer",
  needs_clarification: "Unclear",
  cancelled: "Cancelled",
};

export const statusTag = (status) =>
  STATUS[status] && el(`span.tag.${status}`, {}, STATUS[status]);

const isAside = (note) => note.weight === "info";

export class Turn {
  #card = el("div.card");
  #heading = el("h2", { dir: "auto" });
  #actions;

  /** Without a `title` it takes the answer's. `actions` has `ask` and `run`. */
  constructor(title, actions) {
    this.#actions = actions;
    this.element = el("article.turn", {}, fill(this.#heading, title), this.#card);
  }

  working(steps = []) {
    this.#card.ariaBusy = true;
    const patience = el("span.patience", {}, "A local model is slow the first time, while it loads.");
    const waiting = el("li.waiting", {}, el("div.line", {}, "Working…", patience));
    fill(this.#card, el("ol.steps", {}, shortened(steps).map(liveStep), waiting));
  }

  stopped(status, text, retry) {
    this.#card.ariaBusy = false;
    fill(this.#card, statusTag(status), el("p.text.plain", {}, text), button("", "Try again", retry));
    announce(text);
  }

  show(answer, retry) {
    const { status, trail_id: id } = answer;
    const steps = shortened(answer.trail);
    const sql = answer.sql ?? steps.findLast((step) => step.kind === "sql")?.detail.arguments.sql;
    const choices = answer.options.map((option) =>
      button("", option, () => this.#actions.ask(option, id)),
    );
    this.#card.ariaBusy = false;
    this.#heading.textContent ||= answer.question;
    fill(
      this.#card,
      statusTag(status),
      el(status === "answered" ? "p.text" : "p.text.plain", { dir: "auto" }, answer.sentence),
      answer.reading && el("p.reading", { dir: "auto" }, answer.reading),
      answer.notes.filter((note) => !isAside(note)).map((note) => this.#note(note, id)),
      choices.length && el("div.choices", {}, choices),
      status === "failed" && retry && button("", "Try again", retry),
      answer.chart && chart(answer),
      answer.columns.length && resultTable(answer),
      answer.notes.filter(isAside).map((note) => this.#note(note, id)),
      sql && fold("SQL", "Edit and run again", editor(sql, (text) => this.#actions.run(text, id))),
      steps.length && fold("Trail", facts(answer, steps), trailList(steps), el("p.id", {}, id)),
      answer.verifiable && verifier(answer),
    );
    announce(answer.text);
  }

  #note({ text, weight, suggestion }, id) {
    const run = suggestion && button("", "Run the suggestion", () => this.#actions.run(suggestion, id));
    return el(weight === "info" ? "p.notice" : "p.notice.warning", {}, el("span", { dir: "auto" }, text), run);
  }
}

function fold(title, aside, ...content) {
  const summary = el("summary", {}, el("strong", {}, title), el("span", {}, aside));
  return el("details.fold", {}, summary, content);
}

function facts({ model, usage, agreement }, steps) {
  const tokens = usage.prompt_tokens + usage.completion_tokens;
  return [
    counted(steps.length, "step"),
    model,
    tokens && counted(tokens, "token"),
    agreement && `${agreement.votes} of ${agreement.total} agree`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function editor(sql, run) {
  const rows = Math.min(20, sql.split("\n").length + 1);
  const area = el("textarea", { value: sql, rows, spellcheck: false, ariaLabel: "SQL" });
  const submit = () => area.value.trim() && run(area.value);
  area.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit();
  };
  const keys = el("span.keys", {}, el("kbd", {}, "Ctrl"), " ", el("kbd", {}, "Enter"));
  return el("div.editor", {}, area, el("div", {}, keys, button("", "Run", submit)));
}

function verifier(answer) {
  const row = el("div.verify");
  const done = el("span.tag.verified", { tabIndex: -1 }, "✓ Verified");
  const showDone = () => fill(row, el("span", {}, "Similar questions will follow this SQL."), done);
  const mark = button("", "Mark as verified", async () => {
    try {
      await request(`answers/${answer.trail_id}/verify`, { method: "POST" });
      showDone();
      done.focus();
    } catch (error) {
      fill(row, problem(error), mark);
    }
  });
  return answer.verified ? showDone() : fill(row, el("span", {}, "Is this right?"), mark);
}
