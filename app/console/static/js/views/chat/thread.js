// The list of lines. Only those that changed are replaced, so that a selection, a playing voice
// note and the reader's place all stay, and a screen reader says only what is new.

import { h } from "../../page/dom.js";
import { dayName } from "../../words/time.js";

export class Thread {
  element = h(".thread.stack", { role: "log", "aria-label": "Messages" });
  #lines = new Map();

  // Each item is `{key, at, state, build}`, and is built again when its `state` differs. `build` is
  // given the line that it replaces.
  show(items) {
    const keepPlace = this.#markPlace();
    const before = this.#lines;
    this.#lines = new Map();
    for (const { key, state, build } of withDays(items)) {
      const [known, signature] = [before.get(key), JSON.stringify(state)];
      const hadFocus = known?.contains(document.activeElement) && document.activeElement;
      const isSame = known?.signature === signature;
      const line = isSame ? known : Object.assign(build(known), { signature });
      if (known !== line && known?.isConnected) {
        known.replaceWith(line);
        const focused = line.contains(hadFocus || null)
          ? hadFocus
          : (line.querySelector(".more") ?? line.querySelector("[role=button]"));
        if (hadFocus) focused?.focus({ preventScroll: true });
      }
      this.#lines.set(key, line);
    }
    for (const [key, line] of before) if (!this.#lines.has(key)) line.remove();
    let next = this.element.firstChild;
    for (const line of this.#lines.values()) {
      if (line === next) next = next.nextSibling;
      else this.element.insertBefore(line, next);
    }
    keepPlace();
  }

  reveal(key) {
    this.#lines.get(key)?.scrollIntoView({ block: "center", behavior: "smooth" });
  }

  // At its end the list follows new lines. Anywhere else, the top line in view stays where it is.
  #markPlace() {
    const scroller = this.element.closest(".scroller");
    if (!scroller || scroller.scrollTop > -40) return () => {};
    const topOf = (line) => line.getBoundingClientRect().top;
    const [key, line] =
      [...this.#lines].find(([, one]) => one.matches(".line") && topOf(one) >= topOf(scroller)) ??
      [];
    const was = line && topOf(line);
    return () => this.#lines.has(key) && scroller.scrollBy(0, topOf(this.#lines.get(key)) - was);
  }
}

function* withDays(items) {
  const headed = new Set();
  for (const item of items) {
    const name = dayName(item.at);
    if (!headed.has(name)) yield { key: name, state: name, build: () => h("p.day.muted", name) };
    headed.add(name);
    yield item;
  }
}
