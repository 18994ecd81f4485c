// The table of every kernel for every target. Rows are added as they scroll into view.
"use strict";

const ROWS_AT_ONCE = 100;
const LOWEST_ROW = 30; // In pixels.
const about = (row) => (row.is_exact ? "" : "~");
const COUNT = "Counted on the emulator; ~ if scaled up from some of the workgroups.";
// A narrow window has room for one group at a time.
const GROUPS = { resources: "Resources", counts: "Counts", time: "Time" };
const COLUMNS = [
  { key: "kernel", title: "Kernel", cell: kernelCell },
  { key: "target", title: "Target" },
  { key: "status", title: "Status", cell: badge },
  { key: "change", title: "Change", cell: (status) => (status.startsWith("same") ? html("span", { class: "muted" }, status) : badge(status)) },
  { key: "pipelines", title: "Pipelines", cell: (names) => names.map(chip) },
  { key: "dispatches", group: "resources", title: "Dispatches", number: whole },
  { key: "registers", group: "resources", title: "Registers", number: whole, hint: "The most of any dispatch, for a thread" },
  { key: "spill_bytes", group: "resources", title: "Spills", number: (count) => flagged(count ? bytes(count) : "0", count) },
  { key: "shared_bytes", group: "resources", title: "Shared", number: (count) => (count ? bytes(count) : "0") },
  { key: "occupancy", group: "resources", title: "Occupancy", number: meter, hint: "The least of any dispatch, in warps" },
  { key: "traffic", group: "counts", title: "Moved\u00a0/ needed", number: (ratio, row) => about(row) + figure(ratio), hint: `Global memory, with no cache. ${COUNT}` },
  { key: "efficiency", group: "counts", title: "Efficiency", number: (share, row) => flagged(about(row) + percent(share), share < 0.5), hint: `Bytes asked for, of the sectors moved. ${COUNT}` },
  { key: "conflicts", group: "counts", title: "Conflicts", number: (turns, row) => flagged(about(row) + figure(turns), turns >= 0.5), hint: `Shared memory's extra turns for each phase. ${COUNT}` },
  { key: "estimate", group: "time", title: "Estimate, µs", number: estimated, hint: "Of one call, by the model of time. No measurement." },
  { key: "gain", group: "time", title: "Its change", number: (share) => growth(share), hint: "Of the estimate, since the other build" },
  { key: "time", group: "time", title: "Measured, µs", number: measured, hint: "Of one call, or else the sum of its launches" },
  { key: "share", group: "time", title: "Of the estimate", number: meter, hint: "The estimate over the measured time" },
];

/** The dynamic sizes that a row's counts and times are for. */
function sizesOf(row) {
  const [estimate, time] = [sizesText(row.sizes), sizesText(row.timed_sizes)];
  return [estimate && `at ${estimate}`, time && time !== estimate && `measured at ${time}`].filter(Boolean).join("; ");
}

function kernelCell(name, row) {
  const cut = name.lastIndexOf("/") + 1;
  return [
    html("a", { href: linkTo(row) }, html("span", { class: "muted" }, name.slice(0, cut)), name.slice(cut)),
    row.notes.length > 0 && html("span", { class: "noted", title: row.notes.join("\n") }, "note"),
    html("small", { class: "sizes muted" }, sizesOf(row)),
  ];
}

const sortKey = () => address.get("sort") ?? "kernel";
const direction = () => (address.get("order") === "descending" ? -1 : 1);

function matchingRows(rows) {
  const words = (address.get("search") ?? "").toLowerCase().split(/\s+/);
  const [key, sign, only] = [sortKey(), direction(), address.get("only")];
  const inOrder = ({ [key]: a }, { [key]: b }) => (a == null) - (b == null) || sign * ((a > b) - (a < b));
  return rows
    .filter((row) => !only || row.target === only)
    .filter((row) => {
      row.text ??= [row.kernel, row.target, row.status, row.change, ...row.pipelines, ...row.notes].join(" ").toLowerCase();
      return words.every((word) => row.text.includes(word));
    })
    .sort(inOrder);
}

/** Every figure counts kernels, however many targets each is built for. */
function totals(rows, search) {
  const count = (test) => new Set(rows.filter(test).map((row) => row.kernel)).size;
  const tile = (number, label, kind, title) => html("div", { class: `tile ${number ? kind : ""}`, title }, html("b", null, whole(number)), label);
  const [every, any] = [count(Boolean), "Kernels, for any of their targets"];
  const used = [...new Set(rows.flatMap((row) => row.pipelines))].map((name) => [name, count((row) => row.pipelines.includes(name))]);
  const shares = used.sort((a, b) => b[1] - a[1]).map(([name, kernels]) => {
    const part = html("button", { title: `${name}: ${counted(kernels, "kernel")}`, onclick: () => search(name) }, name);
    part.style.flexGrow = kernels;
    return tinted(part, name);
  });
  return [
    tile(every, "kernels", ""),
    tile(count((row) => /^failed/i.test(row.status)), "failed", "bad", any),
    tile(every - count((row) => !row.status.startsWith("passed")), "verified", "good", "Kernels, for all of their targets"),
    tile(count((row) => row.spill_bytes), "spill", "fair", any),
    tile(count((row) => row.time), "measured", "", any),
    rows.some((row) => row.change) && tile(count((row) => row.change === "changed"), "changed", "fair", any),
    html("div", { class: "tile wide" }, html("div", { class: "shares" }, shares), "pipelines in use"),
  ];
}

function corpusView({ targets, rows, against }) {
  const columns = COLUMNS.filter(({ key }) => rows.some((row) => row[key] != null));
  const groups = Object.entries(GROUPS).filter(([name]) => columns.some(({ group }) => group === name));
  const shownGroup = () => (groups.find(([name]) => name === address.get("columns")) ?? groups[0])[0];
  const [tiles, body, end, total] = [html("div", { class: "tiles" }), html("tbody"), html("div"), html("span", { class: "muted" })];
  let matches = [];

  function tableRow(row) {
    return html("tr", null, columns.map(({ key, group, number, cell }) =>
      html("td", { class: number ? "number" : key, "data-group": group }, row[key] == null ? null : (number ?? cell ?? String)(row[key], row))));
  }
  function extend(count) {
    body.append(...matches.slice(body.childElementCount, body.childElementCount + count).map(tableRow));
  }
  function update(changes) {
    if (changes) address.remember(changes);
    matches = matchingRows(rows);
    box.value = address.get("search") ?? "";
    total.textContent = `${whole(matches.length)} of ${counted(rows.length, "build")}`;
    tiles.replaceChildren();
    filled(tiles, null, totals(matches, (search) => (update({ search }), box.focus())));
    headings.forEach((heading, place) =>
      heading.setAttribute("aria-sort", columns[place].key !== sortKey() ? "none" : direction() > 0 ? "ascending" : "descending"));
    body.replaceChildren();
    extend(ROWS_AT_ONCE + (changes ? 0 : Math.ceil((history.state?.scroll ?? 0) / LOWEST_ROW)));
    fit();
  }
  function fit() {
    const overflows = () => table.offsetWidth > frame.clientWidth;
    delete table.dataset.group;
    if (overflows()) table.dataset.group = shownGroup();
    frame.classList.toggle("crowded", overflows());
  }

  const box = html("input", { type: "search", placeholder: "Search names, pipelines, status", "aria-label": "Search", oninput: () => update({ search: box.value }) });
  const headings = columns.map(({ key, group, title, number, hint }) => {
    const sort = () => update({ sort: key, order: (key === sortKey() ? direction() > 0 : number) && "descending" });
    return html("th", { class: number && "number", title: hint, "data-group": group }, html("button", { onclick: sort }, title));
  });
  const table = html("table", { id: "corpus" }, html("thead", null, html("tr", null, headings)), body);
  const frame = html("div", { class: "card flush" }, table);
  window.onresize = fit;
  whenShown(fit);
  new IntersectionObserver((seen) => seen.at(-1).isIntersecting && (extend(ROWS_AT_ONCE), fit()), { rootMargin: "1000px" }).observe(end);
  update();

  const choices = [["", "All targets"], ...Object.keys(targets).map((name) => [name, name])];
  return [
    tiles,
    against && html("p", { class: "notice plain" }, `Compared with ${against.name}.`, against.removed.length > 0 && ` Removed since: ${against.removed.join(", ")}.`),
    html("div", { class: "controls" }, switcher("Targets", choices, address.get("only") ?? "", (only) => update({ only })), box, total,
      html("span", { class: "groups" }, switcher("Columns", groups, shownGroup(), (name) => update({ columns: name })))),
    frame,
    end,
    caption("~ marks an estimate: a count that is scaled up from the workgroups that the emulator ran, or a time by a model of the card. Only a measured time is a speed."),
  ];
}
