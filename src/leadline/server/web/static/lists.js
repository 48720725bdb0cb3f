// A list in the side panel that is searched as you type, and grows on request.

import { call } from "./api.js";
import { button, el, fill, problem } from "./dom.js";

const TYPING_PAUSE_MS = 200;

export class SearchedList {
  #options;
  #latest = 0;

  /** `path` takes `q`, `offset` and `limit`. `entry` makes an item's element. */
  constructor(options) {
    this.#options = options;
    let pause;
    options.search.oninput = () => {
      clearTimeout(pause);
      pause = setTimeout(() => this.load(), TYPING_PAUSE_MS);
    };
  }

  /** Show the first page, or add the one at `offset`. Resolves to its items. */
  async load(offset = 0) {
    const { path, search, list, size, entry, empty } = this.#options;
    const mine = ++this.#latest;
    const kept = [...list.children].slice(0, offset);
    const more = (from) => button(".more", "Show more", () => this.load(from));
    try {
      // One item beyond the page shows whether there are more.
      const query = new URLSearchParams({ q: search.value, offset, limit: size + 1 });
      const found = await call(`${path}?${query}`);
      if (mine !== this.#latest) return found;
      const added = found.slice(0, size).map(entry);
      const none = !offset && !found.length && el("p.empty", {}, empty(search.value.trim()));
      const top = list.scrollTop;
      fill(list, kept, added, none, found.length > size && more(offset + size));
      list.scrollTop = offset && top;
      if (offset) (added[0]?.querySelector("summary") ?? added[0])?.focus();
      return found;
    } catch (error) {
      if (mine === this.#latest) fill(list, kept, problem(error), offset && more(offset));
      return [];
    }
  }
}
