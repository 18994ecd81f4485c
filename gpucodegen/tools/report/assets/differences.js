// Lines up two MLIR stages. The build has paired each stage's lines with those of the one before it.
"use strict";

const saysSomething = (line) => !/^\s*(\/\/|#loc\d* = |$)/.test(plainText(line.html));

const areComparable = (stages, [one, other]) =>
  one !== other && stages.slice(Math.min(one, other) + 1, Math.max(one, other) + 1).every((stage) => stage.follows);

/** The rows of the left side and of the right. A line is the same if it lasts through every stage between. */
function differences(stages, chosen) {
  const [first, last] = chosen.toSorted((a, b) => a - b);
  const [older, newer] = [first, last].map((place) => [...stages[place].lines.values()].filter(saysSomething));
  const places = new Map(older.map((line, at) => [line.number, at]));
  const kinds = chosen[0] === first ? ["removed", "added"] : ["added", "removed"];
  const rows = [[], []];
  let done = [0, 0];
  // A run of removed lines stands beside the run of added ones that follows it.
  function catchUp(ends) {
    const runs = [older, newer].map((lines, side) => lines.slice(done[side], ends[side]));
    for (const at of range(Math.max(runs[0].length, runs[1].length))) runs.forEach((run, side) => rows[side].push({ line: run[at], kind: kinds[side] }));
    done = ends.map((end) => end + 1);
  }
  newer.forEach((line, at) => {
    let number = line.number;
    for (let place = last; place > first; place--) number = stages[place].lines.get(number)?.was;
    if (!(places.get(number) >= done[0])) return;
    catchUp([places.get(number), at]);
    rows[0].push({ line: older[places.get(number)] });
    rows[1].push({ line });
  });
  catchUp([older.length, newer.length]);
  return chosen[0] === first ? rows : rows.reverse();
}
