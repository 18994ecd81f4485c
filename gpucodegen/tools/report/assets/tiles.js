// Pictures of a dispatch's tiles: how they cover its loops, and who holds each element of one.
"use strict";

const PICTURE = { width: 340, height: 210, mostLines: 96, mostElements: 1 << 17 };
const times = (sizes) => sizes.map(whole).join(" × ");

function tilingPicture({ extents, tile, sizes }, config) {
  // The two loops that the tile is longest in, or else that are longest.
  const loops = range(tile.length).sort((a, b) => tile[b] - tile[a] || extents[b] - extents[a]).slice(0, 2).sort((a, b) => a - b);
  const [down, across] = [null, ...loops].slice(-2).map((loop) => {
    const [extent, size] = loop == null ? [1, 1] : [Math.max(extents[loop], 1), tile[loop]];
    return { loop, extent, size, count: Math.ceil(extent / size) };
  });
  const ratio = Math.min(Math.max((down.count * down.size) / (across.count * across.size), 0.2), 3);
  const width = Math.min(PICTURE.width - 30, (PICTURE.height - 24) / ratio);
  const height = width * ratio;
  const lines = (axis, length) => range(Math.min(axis.count, PICTURE.mostLines)).map((line) => (line * length) / Math.min(axis.count, PICTURE.mostLines));
  const covered = (axis, length) => (length * axis.extent) / (axis.count * axis.size);
  const label = (axis) => `d${axis.loop}: ${counted(axis.count, "tile")} of ${whole(axis.size)}`;
  const picture = svg("svg", { viewBox: `-22 -20 ${PICTURE.width} ${height + 24}`, width: PICTURE.width, role: "img" },
    svg("rect", { class: "area", width: covered(across, width), height: covered(down, height) }),
    svg("path", { class: "grid", d: [...lines(across, width).map((x) => `M${x},0v${height}`), ...lines(down, height).map((y) => `M0,${y}h${width}`)].join("") }),
    svg("rect", { class: "frame", width, height }),
    svg("rect", { class: "one", width: Math.max(width / across.count, 2), height: Math.max(height / down.count, 2) }),
    svg("text", { x: 0, y: -7 }, label(across)),
    down.loop != null && svg("text", { transform: "rotate(-90)", x: 0, y: -7, "text-anchor": "end" }, height < 120 ? `d${down.loop}` : label(down)));
  const count = product(extents.map((extent, loop) => Math.ceil(extent / tile[loop])));
  const steps = config.serial_tiles?.length ? ` Inside, it takes steps of ${[...new Set(config.serial_tiles.map(times))].join(", then ")}.` : "";
  return html("figure", { class: "tiling" }, html("h3", null, "Tiling"), picture,
    caption(`${times(extents)} in ${counted(count, "tile")} of ${times(tile)}. A workgroup of ${counted(config.threads, "thread")} takes one${config.persistent ? " after another" : ""}.${steps}`, sizesText(sizes) && ` At ${sizesText(sizes)}.`));
}

/** The flat offset of each number that the digits can spell. A digit is [size, dimension, stride]. */
function offsetsOf(digits, shape) {
  let offsets = [0];
  for (const [size, dimension, stride] of digits) {
    const step = dimension == null ? 0 : stride * product(shape.slice(dimension + 1));
    offsets = range(size).flatMap((value) => offsets.map((offset) => offset + value * step));
  }
  return offsets;
}

/** For each element, the first thread that holds it, and in which register. */
function holdersOf({ shape, threads, registers }) {
  const holders = Array(product(shape));
  const offsets = offsetsOf(registers, shape);
  offsetsOf(threads, shape).forEach((origin, thread) =>
    offsets.forEach((offset, register) => (holders[origin + offset] ??= { thread, register })));
  return holders;
}

function layoutPicture(layout, config, warp) {
  const { shape, role } = layout;
  const title = html("h3", null, `Registers of the ${role}, ${times(shape)}`);
  if (config.instruction?.startsWith("wmma_m")) return html("figure", null, title, caption("NVIDIA does not document the layout of WMMA's fragments."));
  if (product(shape) > PICTURE.mostElements) return html("figure", null, title, caption("It is too large to draw."));
  const holders = holdersOf(layout);
  const sides = shape.filter((size) => size > 1);
  const isWrapped = sides.length < 2 && holders.length > 64;
  const columns = isWrapped ? 2 ** Math.ceil(Math.log2(2 * holders.length) / 2) : (sides.at(-1) ?? 1);
  const rows = Math.ceil(holders.length / columns);
  const canvas = html("canvas", { width: columns, height: rows });
  const scale = Math.min(420 / columns, PICTURE.height / rows, 24);
  canvas.style.width = `${Math.max(columns * scale, 48)}px`;
  canvas.style.height = `${Math.max(rows * scale, 48)}px`;

  const colours = range(product(layout.threads.map(([size]) => size))).map((thread) => {
    const lane = thread % warp;
    return `hsl(${(215 + 137.5 * Math.floor(thread / warp)) % 360} 62% ${46 + (26 * lane) / warp + 9 * (lane % 2)}%)`;
  });
  const readout = html("p", { class: "readout" });
  function show(element) {
    const { thread, register } = holders[element];
    const context = canvas.getContext("2d");
    holders.forEach((holder, at) => {
      context.fillStyle = holder.thread === thread ? "#111" : colours[holder.thread];
      context.fillRect(at % columns, Math.floor(at / columns), 1, 1);
    });
    const point = shape.map((size, dimension) => Math.floor(element / product(shape.slice(dimension + 1))) % size);
    readout.textContent = `[${point.join(", ")}] is value ${register} of thread ${thread}: warp ${Math.floor(thread / warp)}, lane ${thread % warp}`;
  }
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const element = Math.floor((offsetY * rows) / canvas.clientHeight) * columns + Math.floor((offsetX * columns) / canvas.clientWidth);
    if (holders[element]) show(element);
  });
  show(0);
  const who = config.thread_tile ? "Each thread has such a tile to itself." : "A hue for each warp, a shade for each lane. Point at an element to see all of its thread's, in black.";
  return html("figure", { class: "layout" }, title, canvas, readout, caption(who, isWrapped && ` The row is wrapped after ${columns}.`));
}
