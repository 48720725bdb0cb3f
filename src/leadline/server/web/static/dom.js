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

export const button = (selector, label, onclick, properties = {}) =>
  el(`button${selector}`, { type: "button", onclick, ...properties }, label);

export const problem = (error) => el("p.problem", { role: "alert" }, error.message);

export const grouped = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

export function announce(text) {
  byId("announcer").textContent = text;
}
