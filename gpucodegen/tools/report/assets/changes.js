// What has changed in a kernel since the build that this one is compared with.
"use strict";

const MOST_CHANGES = 8;
const SIGNS = { added: "+", removed: "−" };
const NO_CHANGE = {
  added: "is new since",
  broken: "has broken since",
  fixed: "has been fixed since",
  same: "is the same in",
  "same code": "has the same code, from other intermediates, in",
};

function growth(share) {
  const text = `${share > 0 ? "+" : "−"}${Math.abs(100 * share).toFixed(1)}%`;
  return Math.abs(share) < 0.0005 ? "0%" : html("span", { class: share > 0 ? "worse" : "better" }, text);
}

function fromTo([before, after], show) {
  if (before == null || after == null) return (before ?? after) == null ? null : show(before ?? after);
  return String(before) === String(after) ? html("span", { class: "muted" }, show(after)) : [show(before), " → ", show(after)];
}

const timeChange = ([before, after], show) => (before && after ? [fromTo([before, after], show), " ", growth(after / before - 1)] : fromTo([before, after], show));

function patchView({ name, patch }) {
  const lines = patch.lines.map(([kind, text]) => html("div", { class: `line ${kind}`, "data-sign": SIGNS[kind] }, text));
  return folded(`patch ${name}`, `${name} differs from ${patch.file} on`, () => [
    html("div", { class: "code patch", tabindex: 0 }, html("div", { class: "stretch" }, lines)),
    patch.left_out > 0 && caption(`${counted(patch.left_out, "more line")} follow. gpucodegen diff prints them all.`),
  ]);
}

function changesCard({ comparison, is_a_model: isAModel }, { name }) {
  if (!comparison.dispatches) return html("p", { class: "notice plain" }, `This kernel ${NO_CHANGE[comparison.status]} ${name}.`);
  const pair = (row, key) => row.sides.map((side) => side?.[key]);
  const difference = (row) => Math.abs((row.sides[1]?.estimate ?? 0) - (row.sides[0]?.estimate ?? 0));
  const rows = comparison.dispatches.toSorted((a, b) => difference(b) - difference(a));
  const differs = (key) => rows.some((row) => String(pair(row, key)[0]) !== String(pair(row, key)[1]));
  const resource = (title, key, show) => differs(key) && { title, kind: "number", cell: (row) => fromTo(pair(row, key), show) };
  const time = (title, key, show) => {
    // A dispatch that comes or goes has no time on the other side. One that lacks a figure has an unknown one.
    const isKnown = (row) => row.sides.every((side) => !side || side[key]);
    return rows.some(isKnown) && { title, kind: "number", cell: (row) => isKnown(row) && timeChange(pair(row, key), show) };
  };
  const columns = [
    { title: "Dispatch", cell: (row) => (row.sides[1] ? dispatchButton(row.name, "changed", isAModel ? "dispatch" : null) : row.name) },
    { title: "", cell: ({ status }) => badge(status) },
    resource("Pipeline", "pipeline", chip), resource("Launches", "launches", whole), resource("Grid", "grid", asYaml), resource("Block", "block", asYaml),
    resource("Registers", "registers", whole), resource("Spills", "spill_bytes", bytes), resource("Shared", "shared_bytes", bytes),
    time("Estimate, µs", "estimate", estimated), time("Measured, µs", "time", measured),
  ];
  return html("section", { class: "card", id: "changes" },
    html("h2", null, `Changes since ${name} `, html("span", { class: "muted" }, counted(rows.length, "dispatch"))),
    facts([
      comparison.estimate.every(Boolean) && ["A call's estimate, µs", timeChange(comparison.estimate, estimated)],
      comparison.time.every(Boolean) && ["A call, measured, µs", timeChange(comparison.time, measured)],
      comparison.launches_time.every(Boolean) && ["Its launches, measured, µs", timeChange(comparison.launches_time, measured)],
      ...comparison.details.map((detail) => ["Also", detail]),
    ]),
    rows.length > 0 && shortTable("changes", columns, rows, MOST_CHANGES, (others) => counted(others.length, "more dispatch")),
    rows.slice(0, isOpen("changes") ? undefined : MOST_CHANGES).filter((row) => row.patch).map(patchView));
}
