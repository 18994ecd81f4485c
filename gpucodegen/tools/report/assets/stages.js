// Two stages side by side: their differences, and what a source op became in each.
"use strict";

const SIDES = ["left", "right"];

function traceText(op, stage, { how, lines, holders }, dispatch) {
  const others = [...lines].sort((a, b) => a - b);
  const named = `line${others.length > 1 ? "s" : ""} ${others.slice(0, 4).join(", ")}${others.length > 4 ? " and more" : ""}`;
  const elsewhere = dispatch == null ? [] : holders.filter((each) => each !== dispatch);
  return [{
    own: `Lit: what line ${op} of the source became.`,
    twin: `Line ${op} shares its code with ${named}, whose code is lit.`,
    host: `Line ${op} has no code of its own in ${stage.title}. It is folded into ${named}, whose code is lit.`,
    none: `Line ${op} has no code in ${stage.title}.`,
  }[how], elsewhere.length > 0 && [
    holders.includes(dispatch) ? " It is also in " : " It is in ",
    elsewhere.slice(0, 3).map((name, at) => [at > 0 && ", ", dispatchButton(name, "holder")]), elsewhere.length > 3 ? " and more." : "."]];
}

async function stagesView(packed, chosenDispatch) {
  const dispatch = address.get("scope") === "whole" ? null : chosenDispatch;
  const { stages, ...links } = await stagesIn(packed, dispatch);
  const source = stages.find(({ key }) => key === "source");
  const tracer = source && new Tracer(source, links, dispatch == null);
  // Another target may lack a stage, as AMD lacks PTX. Its last code is then the nearest.
  const chosen = SIDES.map((side, usual) => {
    const found = address.get(side) == null ? usual : stages.findIndex(({ key }) => key === address.get(side));
    return stages[found] ? found : stages.findLastIndex(({ key }) => key !== "launch");
  });
  let compares = address.get("mode") === "differences";
  let op, traces, inOp;

  function setOp(line) {
    op = line && tracer ? tracer.opAround(line) : null;
    inOp = new Set(op ? tracer.linesOf(op) : []);
    traces = new Map(op ? stages.filter((stage) => stage.traced).map((stage) => [stage, tracer.trace(op, stage)]) : []);
  }
  const isLit = (stage, line) => (stage === source ? inOp.has(line.number) : Boolean(line.origins?.some((origin) => traces.get(stage)?.lines.has(origin))));
  const isComparing = () => compares && areComparable(stages, chosen);
  const tracedStage = () => [stages[chosen[1]], stages[chosen[0]]].find((stage) => traces.has(stage));
  const remember = () => address.remember({ left: stages[chosen[0]].key, right: stages[chosen[1]].key, mode: compares && "differences", op, dispatch: chosenDispatch });

  function pick(stage, line) {
    if (stage !== source && !line.origins?.length) return label("That line has no location. ");
    const before = op;
    setOp(stage === source ? line.number : line.origins?.[0]);
    if (op === before) setOp(null);
    remember();
    const holders = traces.get(tracedStage() ?? [...traces.keys()].at(-1))?.holders ?? [];
    if (dispatch != null && holders.length && !holders.includes(dispatch)) {
      return address.go({ dispatch: holders[0], at: panes.map((pane) => (pane.stage === source && !isComparing() ? pane.top : "")).join() });
    }
    for (const pane of panes) {
      pane.light();
      if (pane.stage !== stage && !isComparing()) pane.revealLit();
    }
    label();
  }

  /** Without a lit op, the source opens where the dispatch starts. */
  function show(sides, tops = []) {
    const rows = isComparing() ? differences(stages, chosen) : chosen.map((place, side) => sides.includes(side) && [...stages[place].lines.values()].map((line) => ({ line })));
    const start = stages.findLast((stage) => stage.key.includes("-") && stage.traced?.[dispatch]?.length)?.traced[dispatch][0];
    for (const side of sides) {
      const pane = panes[side];
      pane.show(stages[chosen[side]], rows[side]);
      if (tops[side]) pane.top = Number(tops[side]);
      else if (pane.revealLit()) continue;
      else if (isComparing()) pane.reveal(({ kind }) => kind);
      else if (pane.stage === source) pane.reveal(({ line }) => line.number === start && start > 30);
      else pane.reveal(({ line }) => line.html.includes(">func.func<"));
    }
    if (isComparing()) panes[0].top = panes[1].top;
    label();
  }

  function choose(places) {
    const was = isComparing();
    const moved = [0, 1].filter((side) => places[side] !== chosen[side]);
    chosen.splice(0, 2, ...places);
    show(was || isComparing() ? [0, 1] : moved);
    remember();
  }

  function comparisonText() {
    const [left, right] = chosen.map((place) => stages[place].title);
    const count = (side) => panes[side].rows.filter(({ line, kind }) => line && kind).length;
    if (isComparing()) return `From ${left} to ${right}: ${counted(count(0), "line")} removed and ${whole(count(1))} added, whatever the numbering of values. `;
    return left === right ? "Choose two different stages to compare. " : `Only MLIR stages are compared, so ${left} and ${right} stand side by side. `;
  }

  function label(note) {
    tabs.forEach((tab, side) => {
      tab.press(chosen[side]);
      tab.querySelectorAll("small").forEach((small, place) => {
        const stage = stages[place];
        small.textContent = traces.has(stage) ? whole([...stage.lines.values()].filter((line) => isLit(stage, line)).length) : "";
      });
    });
    const stage = tracedStage();
    const untraced = chosen.map((place) => stages[place]).find((each) => each !== source && !each.traced);
    status.replaceChildren();
    filled(status, null, [
      note,
      compares && comparisonText(),
      stage && traceText(op, stage, traces.get(stage), dispatch),
      op && untraced && ` ${untraced.title} carries no locations.`,
      !op && !compares && "Click an op to light up what it became, or what it came from.",
    ]);
  }

  const panes = SIDES.map((side) => new Pane(side, isLit, pick));
  const tabs = SIDES.map((name, side) => switcher(`The ${name} stage`, stages.map(({ title }, place) => [place, [title, html("small")]]), chosen[side], (place) => choose(chosen.with(side, place))));
  const status = html("p", { class: "status muted", role: "status" });
  panes.forEach((pane, side) => pane.element.addEventListener("scroll", () => {
    const other = panes[1 - side].element;
    if (isComparing() && Math.abs(other.scrollTop - pane.element.scrollTop) >= 1) other.scrollTop = pane.element.scrollTop;
    if (other.isConnected && address.get("right")) address.note({ at: panes.map(({ top }) => top).join() });
  }));
  const button = (text, title, onclick) => html("button", { class: "plain", title, onclick }, text);
  const step = (by) => () => chosen.every((place) => stages[place + by]) && choose(chosen.map((place) => place + by));
  const next = () => panes[1].revealLit(true) || panes[1].reveal(({ kind }) => kind, true);
  const mode = switcher("Mode", [[false, "Side by side"], [true, "Differences"]], compares, (value) => {
    compares = value;
    show([0, 1]);
    remember();
  });
  const scope = chosenDispatch != null && switcher("Scope", [["", chosenDispatch], ["whole", "Whole files"]], dispatch == null ? "whole" : "", (value) => address.go({ scope: value, at: null }));

  setOp(Number(address.get("op")));
  const tops = address.get("at")?.split(",");
  whenShown(() => status.isConnected && show([0, 1], tops));
  return [
    html("div", { class: "controls" }, html("h2", null, "Stages"), scope, mode,
      button("‹", "Both sides a stage earlier", step(-1)), button("›", "Both sides a stage later", step(1)), button("Next", "The next lit or changed lines", next)),
    status,
    html("div", { class: "panes" }, tabs, panes.map((pane) => pane.element)),
  ];
}
