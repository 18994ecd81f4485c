// A function's launches in order, with an arc to each from those whose results it reads.
"use strict";

const FLOW = { row: 46, margin: 64 };

function flowPicture({ name, arguments: given, results, flow }, dispatches, choose) {
  const middle = (node) => (node + 0.5) * FLOW.row;
  const x = FLOW.margin - 8;
  const arcs = flow.flatMap(({ after }, node) => after.map((earlier) => {
    const reach = x - Math.min(10 + 14 * (node - earlier), 72);
    return svg("path", { class: "arc", d: `M${x},${middle(earlier)} C${reach},${middle(earlier)} ${reach},${middle(node)} ${x},${middle(node)}` });
  }));
  const pipelineOf = (node) => dispatches.find((each) => each.name === node.name)?.config.pipeline;
  const dots = flow.map((node, place) => tinted(svg("circle", { class: "dot", cx: x, cy: middle(place), r: 5 }), pipelineOf(node) ?? ""));
  const buffer = (each) => html("span", { class: each in given || each.startsWith("out") ? "outer" : null, title: given[each] }, each, " ");
  const nodes = flow.map((node, place) =>
    html("button", { class: "node", id: `${name} ${place}`, "data-dispatch": node.name, disabled: !pipelineOf(node), onclick: () => choose(node.name) },
      html("div", null, html("b", null, node.name), " ", pipelineOf(node) && chip(pipelineOf(node))),
      html("div", { class: "muted", title: node.when.join(", ") }, node.reads.map(buffer), "→ ", node.writes.map(buffer), html("i", null, node.when.at(-1)))));
  return [
    html("p", { class: "signature" }, `${name}(${Object.values(given).join(", ")}) → ${results.join(", ") || "()"}`),
    html("div", { class: "flow" }, svg("svg", { width: FLOW.margin, height: flow.length * FLOW.row }, arcs, dots), html("div", null, nodes)),
  ];
}
