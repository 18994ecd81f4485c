// Shows the view that the address names. The scripts of data call `start` and `kernelLoaded`.
"use strict";

function kernelLoaded(entry, listings) {
  document.currentScript.entry = { ...entry, listings };
}

function load(file) {
  return new Promise((resolve, reject) => {
    const script = html("script", { src: `kernels/${file}`, onload: () => resolve(script.entry), onerror: reject });
    document.head.append(script);
    script.remove();
  });
}

function start(report) {
  const view = document.getElementById("view");
  addEventListener("scroll", () => view.dataset.shows === "corpus" && (listing.scroll = scrollY));

  async function route() {
    const address = location.hash;
    const asked = new URLSearchParams(address.slice(1));
    const row = report.rows.find(({ target, kernel }) => target === asked.get("target") && kernel === asked.get("kernel"));
    const missing = () => [html("p", { class: "notice bad" }, "This page is not in the report, which may have been written anew. Load it again.")];
    let parts = asked.has("kernel") ? missing() : corpusView(report);
    if (row) parts = await load(row.file).then((entry) => kernelView(entry, row, report), missing);
    if (address !== location.hash) return;
    view.replaceChildren();
    filled(view, { "data-shows": asked.has("kernel") ? `${asked.get("target")}/${asked.get("kernel")}` : "corpus" }, parts);
    document.title = `${row ? `${row.kernel} · ` : ""}gpucodegen report`;
    document.getElementById("trail").replaceChildren(row ? html("a", { href: "#" }, "← All kernels") : "Build report");
    scrollTo(0, row ? 0 : listing.scroll);
  }
  addEventListener("hashchange", route);
  route();
}
