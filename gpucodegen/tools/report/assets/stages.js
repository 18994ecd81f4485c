// Two stages side by side: their differences if one follows the other, and what a source op became in each.
"use strict";

async function unpacked(packed) {
  const zipped = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** The first and last line of the source op that a line is part of, with all that is inside it. */
function opAround(source, line) {
  const first = source.op_lines.findLast((start) => start <= line);
  if (!first) return null;
  const starts = new Set(source.op_lines);
  const depthChange = (at) => sum([...plainText(source.html[at - 1] ?? "").replace(/"[^"]*"|\/\/.*/g, "")].map((letter) => (letter === "{") - (letter === "}")));
  let [last, depth] = [first, depthChange(first)];
  while (last < source.html.length && (depth > 0 || !(starts.has(last + 1) || depthChange(last + 1) < 0))) depth += depthChange(++last);
  // A line that closes a region belongs to the op that opened it.
  if (line > last) return opAround({ ...source, op_lines: source.op_lines.filter((start) => start < first) }, line);
  return { first, last };
}

const shortName = ({ name }) => name.replace(/\.mlir$|\.json$|^kernel\./, "");

function stagesView(listings) {
  const chosen = [0, Math.min(1, listings.length - 1)];
  let op = null;
  let compares = false;

  const isInOp = (line) => op != null && line >= op.first && line <= op.last;
  const isLit = (listing, line) => (listing.op_lines ? isInOp(line) : Boolean(listing.origins?.[line - 1]?.some(isInOp)));
  const isComparing = () => compares && chosen[1] === chosen[0] + 1 && Boolean(listings[chosen[1]].pairs);
  const panes = chosen.map(() => new Pane(isLit, pick));
  const tabs = chosen.map(() => html("div"));
  const status = html("span", { class: "muted" });
  const revealLit = (pane, onward) => pane.reveal(({ line }) => isLit(pane.listing, line), onward);

  function pick(listing, line) {
    const sourceLine = listing.op_lines ? line : listing.origins?.[line - 1]?.[0];
    const picked = sourceLine && listings[0].op_lines ? opAround(listings[0], sourceLine) : null;
    op = picked?.first === op?.first ? null : picked;
    for (const pane of panes) {
      pane.light();
      if (pane.listing !== listing && !isComparing()) revealLit(pane);
    }
    label();
  }

  function rowsOf(side) {
    const listing = listings[chosen[side]];
    if (!isComparing()) return listing.html.map((_, at) => ({ line: at + 1 }));
    // A run of removed lines stands beside the run of added ones that follows it.
    const rows = [];
    let changed = [[], []];
    for (const pair of [...listings[chosen[1]].pairs, null]) {
      if (pair && !(pair[0] && pair[1])) changed[pair[0] ? 0 : 1].push(pair[0] || pair[1]);
      else {
        for (const at of range(Math.max(changed[0].length, changed[1].length))) rows.push({ line: changed[side][at] ?? 0, kind: side ? "added" : "removed" });
        changed = [[], []];
        if (pair) rows.push({ line: pair[side] });
      }
    }
    return rows;
  }

  function show(sides) {
    for (const side of sides) {
      panes[side].show(listings[chosen[side]], rowsOf(side));
    }
    // When comparing, the left side follows the right.
    for (const pane of isComparing() ? [panes[1]] : sides.map((side) => panes[side])) {
      if (pane.listing.origins) pane.reveal(({ line }) => pane.listing.html[line - 1]?.includes(">func.func<"));
      revealLit(pane);
    }
    label();
  }

  function choose(side, place) {
    chosen[side] = place;
    if (compares) chosen[1 - side] = Math.min(Math.max(place + (side ? -1 : 1), 0), listings.length - 1);
    show(compares ? [0, 1] : [side]);
  }

  function label() {
    const litIn = (listing) => listing.html.filter((_, at) => isLit(listing, at + 1)).length;
    const choices = () => listings.map((listing, place) => [place, [shortName(listing), op && listing.origins && html("small", null, whole(litIn(listing)))]]);
    tabs.forEach((tab, side) => tab.replaceChildren(switcher(choices(), chosen[side], (place) => choose(side, place))));
    const pairs = listings[chosen[1]].pairs;
    next.disabled = !(op || isComparing());
    if (isComparing()) status.textContent = `${counted(pairs.filter(([, added]) => !added).length, "line")} removed and ${whole(pairs.filter(([old]) => !old).length)} added, whatever the numbering of values.`;
    else if (compares) status.textContent = "Only an MLIR stage is compared with the one before it.";
    else if (op) status.textContent = `Lit: what line ${op.first} of the source became. LLVM IR and assembly carry no locations.`;
    else status.textContent = "Click an op to light up what it became, or what it came from.";
  }

  panes.forEach((pane, side) => pane.element.addEventListener("scroll", () => {
    const other = panes[1 - side].element;
    if (isComparing() && Math.abs(other.scrollTop - pane.element.scrollTop) >= 1) other.scrollTop = pane.element.scrollTop;
  }));
  const next = html("button", { class: "plain", onclick: () => (op ? revealLit(panes[1], true) : panes[1].reveal(({ kind }) => kind, true)) }, "Next");
  const mode = switcher([[false, "Side by side"], [true, "Differences"]], compares, (value) => {
    compares = value;
    if (compares) chosen[0] = Math.max(chosen[1] - 1, 0);
    show([0, 1]);
  });
  show([0, 1]);
  return [
    html("div", { class: "controls" }, mode, next, status),
    html("div", { class: "panes" }, tabs, panes.map((pane) => pane.element)),
  ];
}
