// From an op of the source to the lines of the source that stand for it in a stage.
"use strict";

class Tracer {
  /** `links` has op_lines, users, callees and twins. Without `isWhole`, only dispatches' code counts. */
  constructor(source, { op_lines: starts, users = {}, callees = {}, twins = {} }, isWhole) {
    Object.assign(this, { source, starts, users, callees, twins, isWhole, isStart: new Set(starts), operands: {} });
    for (const [line, others] of Object.entries(users)) for (const user of others) (this.operands[user] ??= []).push(Number(line));
    this.lastLine = remembering((first) => this.findLastLine(first), Infinity);
  }

  findLastLine(first) {
    const text = (at) => plainText(this.source.lines.get(at)?.html ?? "").replace(/"[^"]*"|\/\/.*/g, "");
    const depthChange = (at) => text(at).split("{").length - text(at).split("}").length;
    let [last, depth] = [first, depthChange(first)];
    while (last < this.source.lines.size && (depth > 0 || !(this.isStart.has(last + 1) || depthChange(last + 1) < 0))) depth += depthChange(++last);
    return last;
  }

  /** The first line of the innermost op that a line is part of. */
  opAround(line) {
    return this.starts.findLast((first) => first <= line && line <= this.lastLine(first)) ?? null;
  }

  /** Its lines, with those of all that is inside it or that it calls. */
  linesOf(op) {
    const [lines, ops] = [new Set(), new Set([op])];
    for (const first of ops) {
      for (let line = first; line <= this.lastLine(first); line++) {
        lines.add(line);
        for (const callee of this.callees[line] ?? []) ops.add(callee);
      }
    }
    return [...lines];
  }

  /** The `lines` that the stage has code of, and `how` they stand for the op: as its own, a twin, or its hosts. */
  trace(op, stage) {
    const parts = Object.entries(stage.traced).filter(([dispatch]) => dispatch || this.isWhole);
    const traced = (stage.tracedLines ??= new Set(parts.flatMap(([, lines]) => lines)));
    const own = (first) => this.linesOf(first).filter((line) => traced.has(line));
    const twins = (first) => this.linesOf(first).flatMap((line) => this.twins[line] ?? []).filter((line) => traced.has(line));
    const hosts = (links) => () => {
      const [reached, found] = [new Set(links[op]), []];
      for (const other of reached) {
        const lines = own(other).length ? own(other) : twins(other);
        found.push(...lines);
        if (!lines.length) for (const next of links[other] ?? []) reached.add(next);
      }
      return found;
    };
    for (const [how, find] of [["own", own], ["twin", twins], ["host", hosts(this.users)], ["host", hosts(this.operands)]]) {
      const lines = new Set(find(op));
      const holders = parts.filter(([dispatch, theirs]) => dispatch && theirs.some((line) => lines.has(line))).map(([dispatch]) => dispatch);
      if (lines.size) return { how, lines, holders };
    }
    return { how: "none", lines: new Set(), holders: [] };
  }
}
