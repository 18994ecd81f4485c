// One kernel's page. A model's has details only once they are asked for.
"use strict";

function pictures(entry, chosen, peak) {
  const choose = (name) => address.go({ dispatch: name, scope: null, at: null });
  const halves = html("div", { class: "halves" },
    card("Launches", html("div", { class: "scrolling", id: "launches" }, entry.functions.map((each) => flowPicture(each, entry.dispatches, choose)))),
    card("Roofline", rooflinePicture(entry, peak, choose)));
  for (const node of halves.querySelectorAll("[data-dispatch]")) node.classList.toggle("chosen", node.dataset.dispatch === chosen?.name);
  return halves;
}

async function kernelView(entry, row, { targets, rows, against }) {
  const { warp, peak } = targets[entry.target];
  const asked = address.get("dispatch");
  const found = entry.dispatches.find(({ name }) => name === asked);
  const isBrief = entry.is_a_model && !entry.failure && asked == null;
  const chosen = found ?? (isBrief ? null : entry.dispatches[0]);
  const siblings = rows.filter((each) => each.kernel === row.kernel).map(({ target }) => [target, target]);
  const showsStages = entry.listings && (!isBrief || address.get("scope") === "whole");
  const drawn = () => pictures(entry, chosen, peak);
  return [
    html("div", { class: "controls" }, html("h1", null, entry.kernel), badge(row.status), switcher("Target", siblings, row.target, (target) => address.go({ target, at: null }))),
    entry.failure && html("p", { class: "notice bad" }, entry.failure),
    entry.notes.map((note) => html("p", { class: "notice" }, note)),
    asked != null && !found && html("p", { class: "notice" }, `For ${entry.target} it has no dispatch named ${asked}.`, chosen && ` This is ${chosen.name}.`),
    entry.comparison && changesCard(entry, against),
    entry.dispatches.length > 0 && html("div", { class: entry.peak ? "overview" : null }, timeCard(entry, chosen, peak), entry.peak && memoryCard(entry)),
    entry.functions.length > 0 && (entry.is_a_model ? folded("pictures", "The order of launches, and the roofline", drawn) : drawn()),
    isBrief && !showsStages && html("p", { class: "muted hint" }, "Choose a dispatch for its details and its stages, or ",
      html("button", { class: "link", onclick: () => address.go({ scope: "whole" }, "stages") }, "read the whole files"), "."),
    chosen && dispatchCard(chosen, warp),
    showsStages && html("section", { class: "card", id: "stages" }, await stagesView(await load(entry.listings), chosen?.name)),
    entry.verdict && card("Verification", html("pre", null, entry.verdict.text)),
  ];
}
