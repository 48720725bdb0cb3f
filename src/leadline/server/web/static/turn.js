// One question and what came of it.

import { addressOf } from "./api.js";
import { ruleKeeper, verifier } from "./definitions.js";
import { announce, button, counted, el, fill, notice, timeText } from "./dom.js";
import { guess, readings } from "./readings.js";
import { chart, resultTable } from "./rows.js";
import { liveStep, shortened, trailList } from "./trail.js";
import { settler } from "./uploads.js";

const STATUS = {
  refused: "Refused",
  failed: "Failed",
  unanswered: "No answer",
  needs_clarification: "Not sure",
  cancelled: "Cancelled",
};

const QUIET_S = 2;
const ROW_COUNT = /^The result has [\d,]+ rows?\.$/;
const BARE_FIGURE = /^-?[\d,.]{1,24}$/;

export const statusTag = (status) =>
  STATUS[status] && el(`span.tag.${status}`, {}, STATUS[status]);

export class Turn {
  #card = el("div.card");
  #heading = el("h2", { dir: "auto" });
  #actions;
  #edit;
  #readings;
  #briefs;
  #status = el("div.line");
  #clock = el("span.took");
  #began = Date.now();
  #deadline;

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
    const waiting = el("li.waiting", {}, this.#status);
    fill(this.#card, el("ol.steps", {}, shortened(steps).map(liveStep), waiting));
    // The time that a model took to load does not count towards the deadline.
    if (!this.#deadline && (this.#deadline = steps.at(-1)?.deadline_s)) this.#began = Date.now();
    if (this.#card.ariaBusy === "true") return;
    this.#card.ariaBusy = true;
    this.progress(null);
    const timer = setInterval(() => {
      if (this.#card.ariaBusy !== "true") return clearInterval(timer);
      const seconds = Math.round((Date.now() - this.#began) / 1000);
      const limit = seconds <= this.#deadline ? ` of at most ${this.#deadline} s` : "";
      this.#clock.textContent = seconds < QUIET_S ? "" : `${seconds} s${limit}`;
    }, 1000);
  }

  /** Show slow work, such as a model reading its prompt. Null ends it. */
  progress(work) {
    const label = work?.label ?? "Working";
    const bar = Number.isFinite(work?.share) && el("progress", { value: work.share, ariaLabel: label });
    fill(this.#status, el("span.said", {}, `${label}…`, bar), this.#clock);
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
    this.#briefs = answer.briefs;
    const steps = shortened(answer.trail);
    const hasFailed = status === "failed" || status === "refused";
    const sql = this.#edit?.query ?? editable(answer, steps);
    // A failed edit made no result, so the next try follows what this one did.
    const follows = hasFailed && this.#edit ? this.#edit.follows : id;
    const choose = (at) => {
      const option = answer.options[at];
      this.#actions.ask(option, id, answer.option_queries[at] ? answer.question : option);
    };
    const isAside = (note) => note.weight === "info" && answer.notices.includes(note.text);
    const parts = answer.results.filter((part) => part.trail_id !== id);
    const isReport = parts.some((part) => part.title);
    const placed = new Set(parts.flatMap((part) => part.notes.map((note) => note.text)));
    const isFraming = (note) => answer.framing.includes(note.text);
    const own = answer.notes.filter((note) => !placed.has(note.text) && !isFraming(note));
    const notes = (keep) => own.filter(keep).map((note) => this.#note(note, id));
    const remarks = notes((note) => !isAside(note));
    const isGuess = status !== "answered" && answer.columns.length > 0;
    const isPlain = !parts.length && !isGuess;
    const isEdited = !answer.model && sql === answer.question;
    this.#readings = answer.options.length ? readings(answer, choose) : null;
    this.#card.ariaBusy = false;
    this.#heading.textContent ||= isEdited ? "Your SQL" : answer.question;
    fill(
      this.#card,
      answer.notes.filter(isFraming).map((note) => el(`p.framing.${note.kind}`, { dir: "auto" }, note.text)),
      answer.verified ? el("span.tag.verified", {}, "✓ Verified") : statusTag(status),
      isReport ? reportHeader(answer, retry) : statement(answer, isPlain),
      !isGuess && remarks,
      this.#readings,
      isGuess && guess(answer, remarks),
      status === "failed" && !this.#edit && retry && button("", "Try again", retry),
      parts.map((part) => this.#part(part, id)),
      isPlain && answer.chart && chart(answer),
      isPlain && answer.columns.length && resultTable(answer),
      notes(isAside),
      !parts.length && sql && this.#sql(sql, follows, hasFailed || status === "unanswered" || isEdited || this.#edit?.isTyped),
      steps.length && fold("Trail", facts(answer, steps), trailList(steps), el("p.id", {}, id)),
      el("div.footer", {}, linkCopier(id), answer.verifiable && !answer.verified && verifier(answer)),
    );
    announce([answer.text, ...answer.options.map((option, at) => `${at + 1}: ${option}`)].join(" "));
  }

  /** Choose the reading that has this number, and say whether there is one. */
  choose(key) {
    return this.#readings?.choose(key) ?? false;
  }

  focusReadings() {
    this.#readings?.focus({ preventScroll: true });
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
      part.title && el("h3", { dir: "auto" }, part.title),
      statement({ ...part, status: "answered" }, true),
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
    const brief = this.#briefs[text];
    const settle = brief && settler(tables[0]);
    const buttons = [
      query && button("", "Run the suggestion", () => this.#actions.run({ query, follows }), { title: query }),
      rule && ruleKeeper(rule),
      settle,
    ];
    return notice(settle ? brief : text, weight !== "info", buttons);
  }
}

/** The sentence and the reading. One that only counts the rows gives way to the reading. */
function statement({ status, caption, reading }, withReading) {
  const said = withReading && reading;
  if (said && ROW_COUNT.test(caption)) return el("p.reading.lead", { dir: "auto" }, reading);
  const style = status !== "answered" ? ".plain" : BARE_FIGURE.test(caption) ? ".figure" : "";
  return [el(`p.text${style}`, { dir: "auto" }, caption), said && el("p.reading", { dir: "auto" }, reading)];
}

function reportHeader({ created }, refresh) {
  return el("div.stamp", {}, `As of ${timeText(created)}`, refresh && button("", "Refresh", refresh));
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
