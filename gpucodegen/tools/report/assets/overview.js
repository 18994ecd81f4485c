// A kernel's first screen: its dispatches by their shares of the time, and what makes the peak of memory.
"use strict";

const MOST_RANKED = 14;
const MOST_TEMPORARIES = 8;
const sizesText = (sizes) => Object.entries(sizes ?? {}).map((size) => size.join(" = ")).join(", ");
const shareText = (share) => (share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

const dispatchButton = (name, place, shown) =>
  html("button", { class: "link", id: `${place} ${name}`, onclick: () => address.go({ dispatch: name, scope: null, at: null }, shown) }, name);

function originText({ file, line, name }) {
  return html("span", { title: `${file}:${line} ${name}` }, `${file.split(/[\\/]/).at(-1)}:${line} `, html("span", { class: "muted" }, name));
}

function timeCard(entry, chosen, peak) {
  const { dispatches, measured_on: device } = entry;
  const [largest, total] = [dispatches[0].share, device ? sum(dispatches.map((each) => each.microseconds ?? 0)) : entry.estimate];
  const columns = [
    { title: "Dispatch", cell: ({ name }) => dispatchButton(name, "ranked", entry.is_a_model ? "dispatch" : null) },
    { title: "Share", key: "share", number: (share) => [shareText(share), bar(share / largest)] },
    { title: device ? "Measured, µs" : "Estimate, µs", key: "microseconds", number: device ? measured : estimated, hint: "Of all its launches in one call" },
    device && { title: "Estimate, µs", key: "estimated_microseconds", number: (_, each) => each.call_microseconds && estimated(each.call_microseconds) },
    { title: "Launches", key: "launches", number: whole, hint: "In one call" },
    { title: "Pipeline", cell: ({ config }) => chip(config.pipeline) },
    { title: "Limited by", key: "limit", hint: "What takes longest, by the estimate" },
    { title: "Source", key: "origin", cell: ({ origin }) => originText(origin), kind: "origin", hint: "Of its first launch" },
  ];
  const launches = sum(dispatches.map((each) => each.launches ?? 0));
  const unknown = dispatches.filter((each) => each.launches && each.share == null).length;
  const rest = (rows) => `${counted(rows.length, "more dispatch")}${largest ? `, with ${shareText(sum(rows.map((each) => each.share ?? 0)))} of the time` : ""}`;
  return html("section", { class: "card", id: "time" },
    html("h2", null, largest ? "Where the time goes" : "Dispatches", " ", html("span", { class: "muted" },
      launches > 0 && `${counted(launches, "launch")} of ${counted(dispatches.filter((each) => each.launches).length, "dispatch")}`,
      total && (device ? `, ${figure(total)} µs` : `, ~${figure(total)} µs`))),
    shortTable("time", columns, dispatches, MOST_RANKED, rest, ({ name }) => name === chosen?.name),
    caption(
      largest && (device ? `Measured on ${device}: a dispatch's first launch stands for its others. ` : `Estimated by the model of time${peak ? ` for the ${peak.card}` : ""}, and not measured. `),
      largest && unknown > 0 && `The shares leave out ${counted(unknown, "dispatch")} with no estimate. `,
      !largest && launches > 0 && "No dispatch has an estimate or a measured time. ",
      entry.has_unknown_trips && "A loop that data ends, or a very long one, counts as one trip. ",
      sizesText(entry.sizes) && `At ${sizesText(entry.sizes)}. `,
      entry.time && html("b", null, `A whole call took ${figure(entry.time.microseconds)} µs on ${entry.time.device}${sizesText(entry.time.sizes) && `, at ${sizesText(entry.time.sizes)}`}.`)));
}

function memoryCard({ peak, dispatches, is_a_model: isAModel }) {
  const kinds = new Map();
  for (const each of peak.temporaries) {
    const key = `${each.type} ${each.written_by}`;
    kinds.set(key, [...(kinds.get(key) ?? []), each]);
  }
  const rows = [...kinds.values()].map((alike) => ({ ...alike[0], alike, bytes: sum(alike.map((each) => each.bytes)) })).sort((a, b) => b.bytes - a.bytes);
  const life = (each) => `${each.buffer}: from launch ${each.first + 1} until ${each.last_read_by} reads it in launch ${each.last + 1}`;
  const writer = ({ written_by: name }, place) => {
    const { origin, launches } = dispatches.find((each) => each.name === name);
    return [dispatchButton(name, `wrote ${place}`, isAModel ? "dispatch" : null), origin && [launches > 1 ? ", first at " : " ", originText(origin)]];
  };
  const columns = [
    { title: "Temporary, and what writes it", kind: "origin", cell: (row, place) => [
      html("div", { title: row.alike.map(life).join("\n") }, row.alike.length > 1 && `${row.alike.length} × `, html("code", null, row.type)),
      html("small", null, writer(row, place))] },
    { title: "Size", key: "bytes", number: (count) => [bytes(count), bar(count / rows[0].bytes)] },
  ];
  const rest = (others) => `${whole(sum(others.map((row) => row.alike.length)))} more, of ${bytes(sum(others.map((row) => row.bytes)))}`;
  return html("section", { class: "card", id: "memory" },
    html("h2", null, "Peak memory ", html("span", { class: "muted" }, `${bytes(peak.alive)} of temporaries`)),
    shortTable("memory", columns, rows, MOST_TEMPORARIES, rest),
    caption(`These are alive in launch ${whole(peak.launch + 1)} of ${peak.function}, which is of ${peak.dispatch}. A call allocates ${bytes(peak.allocated)} for temporaries in all.`));
}
