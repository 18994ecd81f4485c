// One kernel's page.
"use strict";

const NOT_KNOBS = ["pipeline", "strategy", "reason", "declined", "shared_bytes"];
const asYaml = (value) => (Array.isArray(value) ? `[${value.map(asYaml).join(", ")}]` : String(value));
const facts = (pairs) => html("dl", null, pairs.filter(Boolean).map(([term, ...text]) => [html("dt", null, term), html("dd", null, text)]));

function resources({ grid, block, registers, spill_bytes, shared_bytes, occupancy, sizes, fallback }) {
  if (!grid) return [];
  return [
    fallback && ["Scalar code", flagged(fallback, true)],
    ["Launch", `grid ${asYaml(grid)}, block ${asYaml(block)}`],
    registers && ["Registers", `${registers}, `, flagged(spill_bytes ? `${bytes(spill_bytes)} spilled` : "no spills", spill_bytes)],
    ["Shared", bytes(shared_bytes)],
    occupancy && ["Occupancy", `${occupancy.warps} of ${occupancy.max_warps} warps, limited by ${occupancy.limit}`],
    Object.keys(sizes ?? {}).length > 0 && ["Shown for", Object.entries(sizes).map((size) => size.join(" = ")).join(", ")],
  ];
}

function counters({ counts }) {
  if (!counts) return [];
  const { bytes_needed, bytes_asked, bytes_moved } = counts.global_memory;
  const conflicts = (shared) => (shared.phases ? figure(shared.conflicts / shared.phases) : "none");
  const efficiency = bytes_moved ? bytes_asked / bytes_moved : 1;
  return [
    ["Global", `${bytes(bytes_needed)} needed, ${bytes(bytes_moved)} moved, `, flagged(`${percent(efficiency)} efficient`, efficiency < 0.5)],
    counts.shared_in_main_loop.phases + counts.shared_elsewhere.phases > 0 && ["Conflicts", `${conflicts(counts.shared_in_main_loop)} in the main loop, ${conflicts(counts.shared_elsewhere)} elsewhere`],
    ...Object.entries(counts.matrix_instructions).map(([name, count]) => ["Matrix", `${whole(count)} × ${name}`]),
  ];
}

function folded(summary, lines) {
  return lines.length > 0 && html("details", null, html("summary", null, summary), html("ul", null, lines.map((line) => html("li", null, line))));
}

function dispatchView(dispatch, warp) {
  const { config, counts } = dispatch;
  const knobs = Object.entries(config).filter(([name]) => !NOT_KNOBS.includes(name));
  return [
    html("h2", null, dispatch.name, " ", chip(config.pipeline), " ", html("span", { class: "muted" }, config.reason)),
    html("div", { class: "dispatch" },
      html("div", null,
        facts([["Sizes", knobs.map(([name, value]) => [html("code", null, `${name}: ${asYaml(value)}`), " "])], ...resources(dispatch), ...counters(dispatch)]),
        folded("Why other pipelines declined", Object.entries(config.declined ?? {}).map(([name, reason]) => [html("b", null, name), `: ${reason}`])),
        folded("Instructions that waste most", (counts?.findings ?? []).map((each) => [html("b", null, `${whole(each.amount)} ${each.kind}`), ` in ${each.memory}: `, html("code", null, each.instruction)]))),
      dispatch.tiling && tilingPicture(dispatch.tiling, config),
      (dispatch.layouts ?? []).map((layout) => layoutPicture(layout, config, warp))),
  ];
}

async function kernelView(entry, row, { targets, rows }) {
  const { warp, peak } = targets[entry.target];
  const detail = html("section", { class: "card", id: "dispatch" });
  function choose(name) {
    detail.replaceChildren(...dispatchView(entry.dispatches.find((each) => each.name === name), warp));
    for (const node of summary.querySelectorAll("[data-dispatch]")) node.classList.toggle("chosen", node.dataset.dispatch === name);
  }
  const names = entry.dispatches.map(({ name }) => [name, name]);
  const summary = entry.functions.length
    ? html("div", { class: "halves" },
      card("Dispatches", html("div", { class: "scrolling" }, entry.functions.map((each) => flowPicture(each, entry.dispatches, choose)))),
      card("Roofline", rooflinePicture(entry, peak, choose)))
    : html("div", { class: "controls" }, names.length > 1 && switcher(names, names[0][0], choose));
  if (names.length) choose(entry.dispatches.reduce((heaviest, each) => (each.estimate > heaviest.estimate ? each : heaviest)).name);

  const siblings = rows.filter((each) => each.kernel === row.kernel).map((each) => [each, each.target]);
  const listings = entry.listings ? await unpacked(entry.listings) : [];
  return [
    html("div", { class: "controls" }, html("h1", null, entry.kernel), badge(row.status), switcher(siblings, row, (each) => (location.hash = linkTo(each)))),
    entry.failure && html("p", { class: "notice bad" }, entry.failure),
    entry.notes.map((note) => html("p", { class: "notice" }, note)),
    summary,
    names.length > 0 && detail,
    listings.length > 0 && html("section", { class: "card", id: "stages" }, html("h2", null, "Stages"), stagesView(listings)),
    entry.verdict && card("Verification", html("pre", null, entry.verdict.text)),
  ];
}
