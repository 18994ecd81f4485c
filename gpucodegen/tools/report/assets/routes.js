// Shows the view that the address names. The scripts of data call `start` and `loaded`.
"use strict";

function loaded(data) {
  document.currentScript.data = data;
}

/** Keeps the results for the last few keys. */
function remembering(make, most) {
  const known = new Map();
  return (key) => {
    const result = known.get(key) ?? make(key);
    known.delete(key);
    known.set(key, result);
    if (known.size > most) known.delete(known.keys().next().value);
    return result;
  };
}

class Unloaded extends Error {}

const load = remembering((file) => new Promise((resolve, reject) => {
  const script = html("script", { src: `kernels/${file}`, onload: () => resolve(script.data), onerror: () => reject(new Unloaded()) });
  document.head.append(script);
  script.remove();
}), 4);

/** Nothing can be measured or scrolled until it is on the page. */
const whenShown = (act) => document.getElementById("view").addEventListener("shown", act, { once: true });

/** The focus goes along, or the next Tab would scroll back. */
function enter(section) {
  section?.setAttribute("tabindex", -1);
  section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}

async function viewOf(report) {
  const [target, kernel] = [address.get("target"), address.get("kernel")];
  if (kernel == null) return corpusView(report);
  const row = report.rows.find((each) => each.kernel === kernel && each.target === (target ?? each.target));
  if (!row) return missingView(report, target, kernel);
  try {
    return await kernelView(await load(row.file), row, report);
  } catch (error) {
    if (!(error instanceof Unloaded)) throw error;
    return [html("p", { class: "notice bad" }, "This page's data is gone. The report may have been written anew, so load it again.")];
  }
}

function start(report) {
  const view = document.getElementById("view");
  const topOf = (id) => document.getElementById(id)?.getBoundingClientRect().top;
  let turn = 0;

  async function route(shown) {
    const [ours, before] = [++turn, address.get("kernel")];
    address.read();
    view.setAttribute("aria-busy", true);
    const kernel = address.get("kernel");
    const parts = await viewOf(report);
    if (ours !== turn) return;
    const stays = kernel != null && kernel === before;
    const focused = stays ? document.activeElement.id : "";
    const [top, scroll, launches] = [topOf(focused), scrollY, document.getElementById("launches")?.scrollTop];
    view.replaceChildren();
    filled(view, { "data-shows": kernel == null ? "corpus" : `${address.get("target")}/${kernel}` }, parts);
    document.title = `${kernel == null ? "" : `${kernel} · `}gpucodegen report`;
    document.getElementById("trail").replaceChildren(kernel == null ? "Build report" : html("a", { href: address.link({}, TABLE_KEYS) }, "← All kernels"));
    view.dispatchEvent(new Event("shown"));

    document.getElementById("launches")?.scrollTo(0, stays ? launches : 0);
    document.getElementById(focused)?.focus({ preventScroll: true });
    const asked = shown ?? (stays ? null : address.get("right") ? "stages" : address.get("dispatch") ? "dispatch" : null);
    scrollTo(0, history.state?.scroll ?? (stays ? scroll : 0));
    if (history.state == null && asked) enter(document.getElementById(asked));
    else if (history.state == null && top != null) scrollBy(0, (topOf(focused) ?? top) - top);
    view.setAttribute("aria-busy", false);
  }

  history.scrollRestoration = "manual";
  address.onGo = route;
  addEventListener("hashchange", () => route());
  addEventListener("scroll", () => address.note());
  addEventListener("click", ({ target }) => target.closest("a") && address.write(), true);
  route();
}
