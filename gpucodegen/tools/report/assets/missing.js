// What a link to a kernel that is not in the report leads to.
"use strict";

function likeness(one, other) {
  const pairs = (name) => new Set(range(name.length - 1).map((at) => name.toLowerCase().slice(at, at + 2)));
  const [ours, theirs] = [one, other].map((name) => pairs(` ${name.split("/").at(-1)} `));
  return [...ours].filter((pair) => theirs.has(pair)).length / Math.max(ours.size, theirs.size) + other.includes(one);
}

function missingView({ rows, against }, target, kernel) {
  const same = rows.filter((row) => row.kernel === kernel);
  const near = rows
    .filter((row) => row.target === target || !rows.some((each) => each.target === target))
    .map((row) => [row, likeness(kernel, row.kernel)])
    .filter(([, score]) => score >= 0.5)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 5)
    .map(([row]) => row);
  const offered = same.length ? same : near;
  const why = same.length ? `${kernel} is not built for ${target} in this report.` : `This report has no kernel named ${kernel}.`;
  return [
    html("p", { class: "notice bad" }, why, against?.removed.includes(`${target}/${kernel}`) && ` It is in ${against.name}.`),
    offered.length > 0 && card(same.length ? "It is built for" : "Did you mean",
      html("ul", null, offered.map((row) => html("li", null, html("a", { href: address.link({ target: row.target, kernel: row.kernel }) }, `${row.target}/${row.kernel}`))))),
    html("p", null, html("a", { href: "#" }, "See all kernels")),
  ];
}
