// Strings only ever become text nodes. The content security policy forbids any other way in.

export const byId = (id) => document.getElementById(id);

/** Build an element from "tag.class", its properties and its children. Falsy ones are left out. */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

/** The second click of a double click is dropped, since it may land on what the first put there. */
export const once = (act) => (event) => event.detail < 2 && act(event);

export const button = (selector, label, act, properties = {}) =>
  el(`button${selector}`, { type: "button", onclick: once(act), ...properties }, label);

/** Ask before an act that loses something, and resolve to whether it may go ahead. */
export function confirmed(question, explanation, verb) {
  const dialog = el("dialog", { ariaLabel: question, role: "alertdialog" });
  const choices = [
    button("", "Keep it", () => dialog.close(), { autofocus: true }),
    button(".primary", verb, () => dialog.close("yes")),
  ];
  const parts = [el("h2", {}, question), el("p", {}, explanation), el("div.actions", {}, choices)];
  return shown(fill(dialog, el("div.stack", {}, parts)), "yes");
}

/** Show a dialog until it closes, and resolve to whether it closed with this value. */
export function shown(dialog, value) {
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === value);
    };
  });
}

export const problem = (error) => el("p.problem", { role: "alert" }, error.message);

export function notice(text, isWarning, buttons = []) {
  const remedies = buttons.some(Boolean) && el("span.choices", {}, buttons);
  return el(isWarning ? "p.notice.warning" : "p.notice", {}, el("span", { dir: "auto" }, text), remedies);
}

export const grouped = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const timeText = (time) => TIME.format(new Date(time));

export function announce(text) {
  byId("announcer").textContent = text;
}
