// One question and what came of it.

import { addressOf } from "./api.js";
import { ruleKeeper, verifier } from "./definitions.js";
import { announce, button, counted, el, fill, notice } from "./dom.js";
import { chart, resultTable } from "./rows.js";
import { liveStep, shortened, trailList } from "./trail.js";
import { settler } from "./uploads.js";

const STATUS = {
  refused: "Refused",
  failed: "Failed",
  unanswered: "No answer",
  needs_clarification: "Unclear",
  cancelled: "Cancelled",
};

export const statusTag = (status) =>
  STATUS[status] && el(`span.tag.${status}`, {}, STATUS[status]);

export class Turn {
  #card = el("div.card");
  #heading = el("h2", { dir: "auto" });
  #actions;
  #edit;

  /**
   * Without a `title` it takes the answer's. `actions` has `ask` and `run`. An `edit` has the
   * `query` that the person typed, and the answer that it `follows`.
   */
  constructor(title, actions, edit) {
    this.#actions = actions;
    this.#edit = edit;
    this.element = el("article.turn", {}, fill(this.#heading, title), this.#card);
  }

  working(steps = []) {
    this.#card.ariaBusy = true;
    const awaitsModel = !this.#edit && steps.length && !steps.some((step) => step.kind === "model");
    const cause = awaitsModel ? "A local model is slow the first time." : "Still running.";
    const waiting = el("li.waiting", {}, el("div.line", {}, "Working…", el("span.patience", {}, cause)));
    fill(this.#card, el("ol.steps", {}, shortened(steps).map(liveStep), waiting));
  }

  stopped(status, text, retry) {
    this.#card.ariaBusy = false;
    fill(
      this.#card,
      statusTag(status),
      el("p.text.plain", {}, text),
      this.#edit ? this.#sql(this.#edit.query, this.#edit.follows, true) : button("", "Try again", retry),
    );
    announce(text);
  }

  show(answer, retry) {
    const { status, trail_id: id } = answer;
    const steps = shortened(answer.trail);
    const hasFailed = status === "failed" || status === "refused";
    const sql = this.#edit?.query ?? editable(answer, steps);
    // A failed edit made no result, so the next try follows what this one did.
    const follows = hasFailed && this.#edit ? this.#edit.follows : id;
    const choices = answer.options.map((option) =>
      button("", option, () => this.#actions.ask(option, id)),
    );
    const isAside = (note) => note.weight === "info" && answer.notices.includes(note.text);
    const parts = answer.results.filter((part) => part.trail_id !== id);
    const isReport = parts.some((part) => part.title);
    const placed = new Set(parts.flatMap((part) => part.notes.map((note) => note.text)));
    const own = answer.notes.filter((note) => !placed.has(note.text));
    const notes = (keep) => own.filter(keep).map((note) => this.#note(note, id));
    this.#card.ariaBusy = false;
    this.#heading.textContent ||= answer.question;
    fill(
      this.#card,
      answer.verified ? el("span.tag.verified", {}, "✓ Verified") : statusTag(status),
      isReport ? retry && el("div.choices", {}, button("", "Refresh", retry)) : el(status === "answered" ? "p.text" : "p.text.plain", { dir: "auto" }, answer.sentence),
      !parts.length && answer.reading && el("p.reading", { dir: "auto" }, answer.reading),
      notes((note) => !isAside(note)),
      choices.length && el("div.choices", {}, choices),
      status === "failed" && !this.#edit && retry && button("", "Try again", retry),
      parts.map((part) => this.#part(part, id)),
      !parts.length && answer.chart && chart(answer),
      !parts.length && answer.columns.length && resultTable(answer),
      notes(isAside),
      !parts.length && sql && this.#sql(sql, follows, hasFailed || this.#edit?.isTyped),
      steps.length && fold("Trail", facts(answer, steps), trailList(steps), el("p.id", {}, id)),
      el("div.footer", {}, linkCopier(id), answer.verifiable && !answer.verified && verifier(answer)),
    );
    announce(answer.text);
  }

  /** Let whoever ran an edit go on editing. */
  focusEditor() {
    this.element.querySelector("[open] textarea")?.focus({ preventScroll: true });
    if (this.#edit?.isTyped) this.element.querySelector(".editor")?.scrollIntoView({ block: "nearest" });
  }

  /** One of several results. Its own `trail_id` gives its rows, chart and downloads. */
  #part(part, follows) {
    return el(
      "section.part",
      {},
      el("h3", { dir: "auto" }, part.title || part.sentence),
      part.title && el("p", { dir: "auto" }, part.sentence),
      el("p.reading", { dir: "auto" }, part.reading),
      part.notes.map((note) => this.#note(note, follows)),
      part.chart && chart(part),
      resultTable(part),
      part.sql && this.#sql(part.sql, follows, false),
    );
  }

  #sql(sql, follows, open) {
    const run = (query) => this.#actions.run({ query, follows, isTyped: true });
    return Object.assign(fold("SQL", "Edit and run again", editor(sql, run)), { open });
  }

  #note({ text, weight, suggestion: query, rule, tables }, follows) {
    const buttons = [
      query && button("", "Run the suggestion", () => this.#actions.run({ query, follows })),
      rule && ruleKeeper(rule),
      text.includes("--read") && settler(tables[0]),
    ];
    return notice(text, weight !== "info", buttons);
  }
}

/** An answer's SQL runs by itself, but only the text as it was typed has the comments. */
function editable(answer, steps) {
  const typed = steps.findLast((step) => step.kind === "sql")?.detail.arguments.sql;
  return !answer.model && /--|\/\*/.test(typed) ? typed : (answer.sql ?? typed);
}

function fold(title, aside, ...content) {
  const summary = el("summary", {}, el("strong", {}, title), el("span", {}, aside));
  return el("details.fold", {}, summary, content);
}

/** The link holds no token: whoever opens it needs one of the same role. */
function linkCopier(id) {
  const copy = button(".quiet", "Copy link", async () => {
    try {
      await navigator.clipboard.writeText(addressOf(id));
      announce((copy.textContent = "Link copied"));
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      const field = el("input", { value: addressOf(id), readOnly: true, ariaLabel: "Link" });
      copy.replaceWith(field);
      field.select();
    }
  });
  return copy;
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
