// Unpacks the stages of one dispatch, or of all. A stage's `lines` are by their numbers in its file, in order.
"use strict";

async function unpacked(packed) {
  const letters = atob(packed);
  const zipped = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) zipped[at] = letters.charCodeAt(at);
  return new Response(new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function joined(pieces) {
  const lines = pieces.flatMap(({ numbers, html: markup, origins, was }) =>
    numbers.map((number, at) => [number, { number, html: markup[at], origins: origins?.[at], was: was?.[at] }]));
  return new Map(pieces.length > 1 ? lines.sort((a, b) => a[0] - b[0]) : lines);
}

async function stagesIn({ common, parts }, dispatch) {
  const packed = dispatch == null ? Object.values(parts) : [parts[dispatch]].filter(Boolean);
  const [source, ...own] = await Promise.all([common, ...packed].map(unpacked));
  const stages = source.stages.map((stage) => {
    const pieces = stage.whole ? [stage.whole] : own.map((part) => part[stage.key]).filter(Boolean);
    let lines;
    return { ...stage, leftOut: sum(pieces.map((piece) => piece.left_out)), get lines() { return (lines ??= joined(pieces)); } };
  });
  return { ...source, stages };
}
