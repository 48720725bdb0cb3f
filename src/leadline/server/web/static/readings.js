// An answer that Leadline is unsure of: the readings to choose from, and its best guess.

import { button, counted, el } from "./dom.js";
import { grid } from "./grid.js";

const GUESSED_ROWS = 5;

/** The element's `choose` takes a reading's number, and says whether there is one. */
export function readings(answer, onChoice) {
  const { options, is_guess: isGuess } = answer;
  const buttons = options.map((option, at) => {
    const pick = () => {
      buttons.forEach((each, other) => (each.ariaCurrent = other === at));
      onChoice(at);
    };
    const parts = [
      el("kbd", { ariaHidden: true }, `${at + 1}`),
      el("span", { dir: "auto" }, answer.option_queries.length ? marked(options, at) : option),
      isGuess && !at && el("span.tag.guess", {}, "Best guess"),
    ];
    return button("", parts, pick, { ariaKeyShortcuts: at + 1, title: answer.option_queries[at] ?? "" });
  });
  const numbers = options.length > 1 ? `1–${options.length}` : "1";
  const hint = el("p.hint", {}, el("span.keys", {}, `Press ${numbers} to choose. `), "If none fits, ask in other words.");
  const group = el("div.readings", { role: "group", ariaLabel: "Readings", tabIndex: -1 }, buttons, hint);
  group.choose = (key) => {
    const chosen = /^[1-9]$/.test(key) && buttons[key - 1];
    if (chosen) chosen.click();
    return Boolean(chosen);
  };
  return group;
}

/** Readings are long and alike, so the words that set one apart from the first stand out. */
function marked(options, at) {
  const wordsOf = (text) => text.split(" ");
  const bare = (word) => word.replace(/[,.]$/, "");
  const others = (at ? options.slice(0, 1) : options.slice(1)).map((each) => wordsOf(each).map(bare));
  const own = wordsOf(options[at]);
  const shared = others.map((other) => inCommon(own.map(bare), other));
  const isOwn = (index) => shared.length && shared.every((each) => !each.has(index));
  return own.flatMap((word, index) => [index && " ", isOwn(index) ? el("strong", {}, word) : word]);
}

/** The positions, in `own`, of the longest sequence of words that both have in order. */
function inCommon(own, other) {
  let row = Array(other.length + 1).fill([]);
  own.forEach((word, index) => {
    const next = [[]];
    other.forEach((theirs, at) => {
      const without = next[at].length > row[at + 1].length ? next[at] : row[at + 1];
      const isLonger = word === theirs && row[at].length >= without.length;
      next.push(isLonger ? [...row[at], index] : without);
    });
    row = next;
  });
  return new Set(row.at(-1));
}

/** A glimpse, with no chart and no download, so that it cannot pass for an answer. */
export function guess(answer, notes) {
  const first = (all) => all.slice(0, GUESSED_ROWS);
  const rest = answer.row_count - GUESSED_ROWS;
  const table = { ...answer, rows: first(answer.rows), cells: first(answer.cells) };
  return el(
    "section.guessed",
    {},
    answer.is_guess
      ? el("h3", {}, "Best guess, not an answer", el("small", {}, "What reading 1 gives"))
      : el("h3", {}, "Not an answer", el("small", {}, "What the last query gave")),
    notes,
    answer.row_count ? grid(table, { label: "Guessed rows" }).element : el("p", {}, "No row matches."),
    rest > 0 && el("p.hint", {}, `… and ${counted(rest, "more row")}`),
  );
}
