// The details of one dispatch.
"use strict";

const NOT_KNOBS = ["pipeline", "strategy", "reason", "declined", "shared_bytes"];

function resources({ grid, block, registers, spill_bytes, shared_bytes, occupancy, fallback, origin }) {
  if (!grid) return [];
  return [
    origin && ["Source", `${origin.file}:${origin.line} `, html("span", { class: "muted" }, origin.name)],
    fallback && ["Scalar code", flagged(fallback, true)],
    ["Launch", `grid ${asYaml(grid)}, block ${asYaml(block)}`, grid.join().includes("compute_units") && html("div", { class: "muted" }, "compute_units is how many the card has.")],
    registers && ["Registers", `${registers}, `, flagged(spill_bytes ? `${bytes(spill_bytes)} spilled` : "no spills", spill_bytes)],
    ["Shared", bytes(shared_bytes)],
    occupancy && ["Occupancy", `${occupancy.warps} of ${occupancy.max_warps} warps, limited by ${occupancy.limit}`],
  ];
}

function launchTime({ measured_microseconds: time, estimated_microseconds: estimate, bound_microseconds: bound, limit, counts }) {
  const parts = [time && `${figure(time)} µs measured`, estimate && `~${figure(estimate)} µs by the estimate, limited by ${limit}`, bound && `at least ${marker(counts, "global_memory")}${figure(bound)} µs on the typical card`];
  return parts.some(Boolean) && ["A launch", parts.filter(Boolean).join("; ")];
}

const marker = (counts, field) => (counts.exact.includes(field) ? "" : "~");

function counters({ counts, not_counted: reason }) {
  if (!counts) return [reason && ["Not counted", reason]];
  const { bytes_needed, bytes_asked, bytes_moved } = counts.global_memory;
  const conflicts = (field) => (counts[field].phases ? marker(counts, field) + figure(counts[field].conflicts / counts[field].phases) : "none");
  const [efficiency, about] = [bytes_moved ? bytes_asked / bytes_moved : 1, marker(counts, "global_memory")];
  const how = counts.sampled < counts.workgroups ? `${whole(counts.sampled)} of ${counted(counts.workgroups, "workgroup")}; ~ marks what is scaled up from those` : "every workgroup";
  return [
    ["Global", `${about}${bytes(bytes_needed)} needed, ${about}${bytes(bytes_moved)} moved, `, flagged(`${about}${percent(efficiency)} efficient`, efficiency < 0.5)],
    counts.shared_in_main_loop.phases + counts.shared_elsewhere.phases > 0 && ["Conflicts", `${conflicts("shared_in_main_loop")} in the main loop, ${conflicts("shared_elsewhere")} elsewhere`],
    ...Object.entries(counts.matrix_instructions).map(([name, count]) => ["Matrix", `${marker(counts, "matrix_instructions")}${whole(count)} × ${name}`]),
    ["Counted on", how],
    sizesText(counts.sizes) && ["Counted at", sizesText(counts.sizes)],
  ];
}

function dispatchCard(dispatch, warp) {
  const { config, counts } = dispatch;
  const knobs = Object.entries(config).filter(([name]) => !NOT_KNOBS.includes(name));
  const list = (key, summary, lines) => lines.length > 0 && folded(key, summary, () => html("ul", null, lines.map((line) => html("li", null, line))));
  return html("section", { class: "card", id: "dispatch" },
    html("h2", null, dispatch.name, " ", chip(config.pipeline), " ", html("span", { class: "muted" }, config.reason)),
    html("div", { class: "dispatch" },
      html("div", null,
        facts([["Sizes", knobs.map(([name, value]) => [html("code", null, `${name}: ${asYaml(value)}`), " "])], ...resources(dispatch), launchTime(dispatch), ...counters(dispatch)]),
        list("declined", "Why other pipelines declined", Object.entries(config.declined ?? {}).map(([name, reason]) => [html("b", null, name), `: ${reason}`])),
        list("waste", "Instructions that waste most", (counts?.findings ?? []).map((each) =>
          [html("b", null, `${marker(counts, "findings")}${whole(each.amount)} ${each.kind}`), ` in ${each.memory}: `, html("code", null, each.instruction)]))),
      dispatch.tiling && tilingPicture(dispatch.tiling, config),
      (dispatch.layouts ?? []).map((layout) => layoutPicture(layout, config, warp))));
}
