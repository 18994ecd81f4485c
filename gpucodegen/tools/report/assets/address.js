// The address holds every choice, so that a reload, Back or another tab shows the same view.
"use strict";

const TABLE_KEYS = ["only", "search", "sort", "order", "columns"]; // A kernel's page keeps them for the way back.

const address = {
  choices: new URLSearchParams(),
  hash: null, // As the browser had it when the choices were last read or written.
  timer: 0,
  onGo: () => {},

  read() {
    this.hash = location.hash;
    this.choices = new URLSearchParams(location.hash.slice(1));
  },
  get(key) {
    return this.choices.get(key);
  },
  /** A change to null, false or "" removes a choice. With `kept`, so are all the others but those. */
  link(changes, kept) {
    const choices = { ...Object.fromEntries([...this.choices].filter(([key]) => kept?.includes(key) ?? true)), ...changes };
    return `#${new URLSearchParams(Object.entries(choices).filter(([, value]) => value || value === 0))}`;
  },
  /** For a change that the page already shows. Browsers limit how often the history may be written. */
  note(changes) {
    this.choices = new URLSearchParams(this.link(changes).slice(1));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.write(), 200);
  },
  remember(changes) {
    this.note(changes);
    this.write();
  },
  write() {
    clearTimeout(this.timer);
    if (this.hash !== location.hash || document.querySelector("main[aria-busy=true]")) return;
    history.replaceState({ scroll: scrollY }, "", this.link());
    this.hash = location.hash;
  },
  /** To another view, from which Back returns. `shown` is the id of what should then be in sight. */
  go(changes, shown) {
    this.write();
    history.pushState(null, "", this.link(changes));
    this.onGo(shown);
  },
};

const linkTo = (row) => address.link({ target: row.target, kernel: row.kernel }, TABLE_KEYS);
