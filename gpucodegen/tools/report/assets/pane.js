// One side of the stages. A stretch of lines is plain text, which a browser can search, until it comes into view.
"use strict";

const LINE_HEIGHT = 18; // As style.css has it.
const STRETCH = 100;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#39;": "'" };
const plainText = (markup) => markup.replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, (entity) => ENTITIES[entity]);

class Pane {
  /** `isLit(stage, line)` says which lines to light, and `pick(stage, line)` hears of a click. */
  constructor(side, isLit, pick) {
    this.isLit = (line) => line != null && isLit(this.stage, line);
    const lineOf = (row) => this.stage.lines.get(Number(row?.dataset.line));
    this.light = () => {
      for (const row of this.element.querySelectorAll("[data-line]")) row.classList.toggle("lit", this.isLit(lineOf(row)));
    };
    this.element = html("div", { class: "code", id: side, tabindex: 0, role: "region", "aria-label": `The ${side} stage`, onclick: ({ target }) => {
      const line = lineOf(target.closest(".line"));
      if (line && getSelection().isCollapsed) pick(this.stage, line);
    } });
    this.watcher = new IntersectionObserver((seen) => {
      for (const { isIntersecting, target } of seen) if (isIntersecting) this.colour(target);
    }, { root: this.element, rootMargin: "600px" });
  }

  /** A row has no `line` where only the other side has one, and in a comparison it may have a `kind`. */
  show(stage, rows) {
    Object.assign(this, { stage, rows });
    this.watcher.disconnect();
    const stretches = range(Math.ceil(rows.length / STRETCH)).map((number) => {
      const part = rows.slice(number * STRETCH, (number + 1) * STRETCH);
      const stretch = html("div", { class: "stretch plain" }, plainText(part.map(({ line }) => line?.html).join("\n")));
      stretch.style.height = `${part.length * LINE_HEIGHT}px`;
      this.watcher.observe(Object.assign(stretch, { lines: part }));
      return stretch;
    });
    const note = stage.leftOut ? `${counted(stage.leftOut, "more line")} are in the file.` : !rows.length && "This stage has no lines of this dispatch.";
    this.element.replaceChildren(...stretches, note ? caption(note) : "");
    this.top = 0;
  }

  get top() {
    return Math.round(this.element.scrollTop / LINE_HEIGHT);
  }

  set top(row) {
    this.element.scrollTop = row * LINE_HEIGHT;
    const first = Math.floor(this.top / STRETCH);
    for (const stretch of [...this.element.querySelectorAll(".stretch")].slice(first, first + 2)) this.colour(stretch);
  }

  colour(stretch) {
    if (!stretch.classList.contains("plain")) return;
    this.watcher.unobserve(stretch);
    stretch.className = "stretch";
    stretch.replaceChildren(...stretch.lines.map(({ line, kind }) => {
      const row = html("div", { class: `line ${line ? (kind ?? "") : "gap"}`, "data-line": line?.number, "data-sign": line && SIGNS[kind] });
      row.innerHTML = line?.html ?? ""; // The build has escaped it.
      row.classList.toggle("lit", this.isLit(line));
      return row;
    }));
  }

  /** Scrolls to the first run of rows that pass the test, or with `onward` to the next one. */
  reveal(test, onward) {
    const starts = range(this.rows.length).filter((at) => test(this.rows[at]) && !(at && test(this.rows[at - 1])));
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const goesOn = onward && scrollTop + clientHeight < scrollHeight - 1;
    const next = starts.find((at) => !goesOn || at - 3 > this.top) ?? starts[0];
    if (next != null) this.top = next - 3;
    return next != null;
  }

  revealLit(onward) {
    return this.reveal(({ line }) => this.isLit(line), onward);
  }
}
