// One side of the stages. A stretch of lines is plain text, which a browser can search, until it comes into view.
"use strict";

const LINE_HEIGHT = 18; // As style.css has it.
const STRETCH = 100;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": '"', "&#39;": "'" };
const plainText = (markup) => markup.replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, (entity) => ENTITIES[entity]);

class Pane {
  /** `isLit(listing, line)` says which lines to light, and `pick(listing, line)` hears of a click. */
  constructor(isLit, pick) {
    this.isLit = isLit;
    this.element = html("div", { class: "code", tabindex: 0, onclick: ({ target }) => {
      const line = Number(target.closest(".line")?.dataset.line);
      if (line && getSelection().isCollapsed) pick(this.listing, line);
    } });
    this.watcher = new IntersectionObserver((seen) => {
      for (const { isIntersecting, target } of seen) if (isIntersecting) this.colour(target);
    }, { root: this.element, rootMargin: "600px" });
  }

  /** Each row has a `line`, which is 0 where only the other side has one, and perhaps a `kind`. */
  show(listing, rows) {
    Object.assign(this, { listing, rows });
    this.watcher.disconnect();
    const stretches = range(Math.ceil(rows.length / STRETCH)).map((number) => {
      const part = rows.slice(number * STRETCH, (number + 1) * STRETCH);
      const stretch = html("div", { class: "stretch plain" }, plainText(part.map(({ line }) => listing.html[line - 1]).join("\n")));
      stretch.style.height = `${part.length * LINE_HEIGHT}px`;
      this.watcher.observe(Object.assign(stretch, { lines: part }));
      return stretch;
    });
    this.element.replaceChildren(...stretches, listing.left_out ? caption(`${counted(listing.left_out, "more line")} are in the file.`) : "");
    this.element.scrollTo(0, 0);
    if (stretches.length) this.colour(stretches[0]);
  }

  colour(stretch) {
    this.watcher.unobserve(stretch);
    stretch.className = "stretch";
    stretch.replaceChildren(...stretch.lines.map(({ line, kind }) => {
      const row = html("div", { class: `line ${line ? (kind ?? "") : "gap"}`, "data-line": line || null });
      row.innerHTML = this.listing.html[line - 1] ?? ""; // The build has escaped it.
      row.classList.toggle("lit", this.isLit(this.listing, line));
      return row;
    }));
  }

  light() {
    for (const row of this.element.querySelectorAll("[data-line]")) row.classList.toggle("lit", this.isLit(this.listing, Number(row.dataset.line)));
  }

  /** Scrolls to the first run of rows that pass the test, or with `onward` to the next one. */
  reveal(test, onward) {
    const starts = range(this.rows.length).filter((at) => test(this.rows[at]) && !(at && test(this.rows[at - 1])));
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const goesOn = onward && scrollTop + clientHeight < scrollHeight - 1;
    const next = starts.find((at) => !goesOn || (at - 3) * LINE_HEIGHT > scrollTop + 1) ?? starts[0];
    if (next != null) this.element.scrollTop = (next - 3) * LINE_HEIGHT;
  }
}
