// The table of every kernel for every target. Rows are added as they scroll into view.
"use strict";

const ROWS_AT_ONCE = 100;
const flagged = (text, isBad) => html("span", { class: isBad ? "warn" : null }, text);
const COLUMNS = [
  { key: "kernel", title: "Kernel", cell: kernelCell },
  { key: "target", title: "Target" },
  { key: "status", title: "Status", cell: badge },
  { key: "pipelines", title: "Pipelines", cell: (names) => names.map(chip) },
  { key: "dispatches", title: "Dispatches", number: whole },
  { key: "registers", title: "Registers", number: whole, hint: "The most of any dispatch, for a thread" },
  { key: "spill_bytes", title: "Spills", number: (count) => flagged(count ? bytes(count) : "0", count) },
  { key: "shared_bytes", title: "Shared", number: (count) => (count ? bytes(count) : "0") },
  { key: "occupancy", title: "Occupancy", number: meter, hint: "The least of any dispatch, in warps" },
  { key: "traffic", title: "Moved\u00a0/ needed", number: figure, hint: "Global memory, with no cache. A count." },
  { key: "efficiency", title: "Efficiency", number: (share) => flagged(percent(share), share < 0.5), hint: "Bytes asked for, of the sectors moved. A count." },
  { key: "conflicts", title: "Conflicts", number: (turns) => flagged(figure(turns), turns >= 0.5), hint: "Shared memory's extra turns for each phase. A count." },
  { key: "estimate", title: "Estimate, µs", number: (time) => html("i", null, figure(time)), hint: "Of one call, by the model of time. No measurement." },
  { key: "time", title: "Measured, µs", number: (time) => html("b", null, figure(time)) },
  { key: "share", title: "Of the estimate", number: meter, hint: "The estimate over the measured time" },
];

// It outlasts a visit to a kernel's page.
const listing = { target: "", search: "", key: "kernel", direction: 1, count: ROWS_AT_ONCE, scroll: 0 };

function kernelCell(name, row) {
  const cut = name.lastIndexOf("/") + 1;
  return [
    html("a", { href: linkTo(row) }, html("span", { class: "muted" }, name.slice(0, cut)), name.slice(cut)),
    row.notes.length > 0 && html("span", { class: "noted", title: row.notes.join("\n") }, "note"),
  ];
}

function matchingRows(rows) {
  const words = listing.search.toLowerCase().split(/\s+/);
  const { key, direction } = listing;
  const inOrder = ({ [key]: a }, { [key]: b }) => (a == null) - (b == null) || direction * ((a > b) - (a < b));
  return rows
    .filter((row) => !listing.target || row.target === listing.target)
    .filter((row) => {
      row.text ??= [row.kernel, row.target, row.status, ...row.pipelines, ...row.notes].join(" ").toLowerCase();
      return words.every((word) => row.text.includes(word));
    })
    .sort(inOrder);
}

function overview(rows, search) {
  const count = (test) => rows.filter(test).length;
  const tile = (number, label, kind) => html("div", { class: `tile ${number ? kind : ""}` }, html("b", null, whole(number)), label);
  const uses = new Map();
  for (const name of rows.flatMap((row) => row.pipelines)) uses.set(name, (uses.get(name) ?? 0) + 1);
  const shares = [...uses].sort((a, b) => b[1] - a[1]).map(([name, used]) => {
    const part = html("button", { title: `${name}: ${counted(used, "build")}`, onclick: () => search(name) }, name);
    part.style.flexGrow = used;
    return tinted(part, name);
  });
  return [
    tile(new Set(rows.map((row) => row.kernel)).size, "kernels", ""),
    tile(count((row) => /^failed/i.test(row.status)), "failed", "bad"),
    tile(count((row) => row.status.startsWith("passed")), "verified", "good"),
    tile(count((row) => row.spill_bytes), "spill", "fair"),
    tile(count((row) => row.time), "measured", ""),
    html("div", { class: "tile wide" }, html("div", { class: "shares" }, shares), "pipelines in use"),
  ];
}

function corpusView({ targets, rows }) {
  const columns = COLUMNS.filter(({ key }) => rows.some((row) => row[key] != null));
  const [tiles, body, end, total] = [html("div", { class: "tiles" }), html("tbody"), html("div"), html("span", { class: "muted" })];
  let matches = [];

  function tableRow(row) {
    return html("tr", null, columns.map(({ key, number, cell }) =>
      html("td", { class: number ? "number" : key }, row[key] == null ? null : (number ?? cell ?? String)(row[key], row))));
  }
  function extend() {
    body.append(...matches.slice(body.childElementCount, listing.count).map(tableRow));
  }
  function update(changes) {
    Object.assign(listing, changes && { count: ROWS_AT_ONCE }, changes);
    matches = matchingRows(rows);
    box.value = listing.search;
    total.textContent = `${whole(matches.length)} of ${counted(rows.length, "build")}`;
    tiles.replaceChildren(...overview(matches, (search) => update({ search })));
    headings.forEach((heading, place) =>
      heading.setAttribute("aria-sort", columns[place].key !== listing.key ? "none" : listing.direction > 0 ? "ascending" : "descending"));
    body.replaceChildren();
    extend();
  }

  const box = html("input", { type: "search", placeholder: "Search names, pipelines, status", "aria-label": "Search", oninput: () => update({ search: box.value }) });
  const headings = columns.map(({ key, title, number, hint }) => {
    const sort = () => update({ key, direction: key === listing.key ? -listing.direction : number ? -1 : 1 });
    return html("th", { class: number && "number", title: hint }, html("button", { onclick: sort }, title));
  });
  new IntersectionObserver((seen) => {
    if (!seen.at(-1).isIntersecting) return;
    listing.count += ROWS_AT_ONCE;
    extend();
  }, { rootMargin: "1000px" }).observe(end);
  update();

  const choices = [["", "All targets"], ...Object.keys(targets).map((name) => [name, name])];
  return [
    tiles,
    html("div", { class: "controls" }, switcher(choices, listing.target, (target) => update({ target })), box, total),
    html("div", { class: "card flush" }, html("table", { id: "corpus" }, html("thead", null, html("tr", null, headings)), body)),
    end,
    caption("Moved, efficiency and conflicts are counts from the emulator. An estimate comes from a model of the card. Only a measured time is a speed."),
  ];
}
