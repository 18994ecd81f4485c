// The roofline of the target's typical card, with each dispatch on it, and any measured time under it.
"use strict";

const CHART = { width: 620, height: 270, left: 44, bottom: 36, top: 10, right: 12 };
const rateOf = (peak, kind) => peak[kind] ?? (kind === "f8" ? peak.f16 : null) ?? peak.f32;
const operationsIn = (dispatch) => sum(Object.values(dispatch.operations ?? {}));

const bytesIn = (dispatch) => dispatch.counts?.global_memory.bytes_needed;

function measuredPoint({ time, is_regular: isRegular, sizes, dispatches }) {
  const called = dispatches.filter((each) => each.launches);
  const isComparable = time && isRegular && Object.entries(sizes).every(([name, size]) => time.sizes[name] === size);
  if (!isComparable || !called.every(bytesIn) || !called.some(operationsIn)) return null;
  const [operations, needed] = [operationsIn, bytesIn].map((count) => sum(called.map((each) => each.launches * count(each))));
  return { intensity: operations / needed, rate: operations / time.microseconds / 1e6 };
}

function rooflinePicture(entry, peak, choose) {
  if (!peak) return caption("The target does not give its card's peaks.");
  const timeOf = (each) => (entry.measured_on ? each.measured_microseconds : each.estimated_microseconds);
  const placed = entry.dispatches.filter((each) => timeOf(each) && operationsIn(each) && bytesIn(each)).map((each) =>
    ({ ...each, intensity: operationsIn(each) / bytesIn(each), rate: operationsIn(each) / timeOf(each) / 1e6 }));
  const call = measuredPoint(entry);
  const slope = peak.gigabytes_per_second / 1000;
  const kinds = [...new Set(["f32", ...placed.flatMap((each) => Object.keys(each.operations))])];

  const points = [...placed, call].filter(Boolean);
  function axis(values, start, end) {
    const [low, high] = [Math.floor(Math.log10(Math.min(...values))), Math.ceil(Math.log10(Math.max(...values)))];
    const at = (value) => start + ((end - start) * (Math.log10(value) - low)) / (high - low);
    return Object.assign(at, { low: 10 ** low, high: 10 ** high, ticks: range(high - low + 1).map((step) => 10 ** (low + step)) });
  }
  const floor = CHART.height - CHART.bottom;
  const x = axis([0.1, 2000, ...points.map((point) => point.intensity)], CHART.left, CHART.width - CHART.right);
  const y = axis([x.low * slope, ...kinds.map((kind) => 1.5 * rateOf(peak, kind)), ...points.map((point) => point.rate)], floor, CHART.top);

  const roof = (kind) => {
    const rate = rateOf(peak, kind);
    return [
      svg("path", { class: "roof", d: `M${x(x.low)},${y(x.low * slope)} L${x(rate / slope)},${y(rate)} H${x(x.high)}` }),
      svg("text", { x: x(x.high) - 4, y: y(rate) + (kind === "f64" ? 14 : -8), "text-anchor": "end" }, `${kind}: ${figure(rate)}`),
    ];
  };
  const dot = (point) => tinted(
    svg("circle", { class: "estimate", "data-dispatch": point.name, cx: x(point.intensity), cy: y(point.rate), r: 5.5, onclick: () => choose(point.name) },
      svg("title", null, `${point.name}: ${figure(point.intensity)} operations a byte; ${entry.measured_on ? "measured at" : "an estimate of"} ${figure(timeOf(point))} µs`)),
    point.config.pipeline);
  const picture = svg("svg", { class: "roofline", viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img" },
    x.ticks.map((tick) => [svg("path", { class: "grid", d: `M${x(tick)},${CHART.top}V${floor}` }), svg("text", { x: x(tick), y: floor + 14, "text-anchor": tick === x.high ? "end" : "middle" }, figure(tick))]),
    y.ticks.map((tick) => [svg("path", { class: "grid", d: `M${CHART.left},${y(tick)}H${x(x.high)}` }), svg("text", { x: CHART.left - 5, y: y(tick) + 4, "text-anchor": "end" }, figure(tick))]),
    svg("text", { x: x(Math.sqrt(x.low * x.high)), y: CHART.height - 4, "text-anchor": "middle" }, "operations a byte"),
    svg("text", { x: CHART.left + 6, y: CHART.top + 14 }, `10¹² operations a second, at ${figure(slope)} TB/s`),
    kinds.map(roof),
    placed.map(dot),
    call && svg("circle", { class: "measured", cx: x(call.intensity), cy: y(call.rate), r: 5.5 }));
  return [
    picture,
    caption(!placed.length ? "No dispatch has arithmetic that can be placed."
      : entry.measured_on ? `○ Each dispatch, as measured on ${entry.measured_on}, under the roofs of the ${peak.card}.`
      : `○ Estimated, not measured: where the model of time puts each dispatch on the ${peak.card}.`),
    entry.time && caption(call && "● ", html("b", null, `Measured: ${figure(entry.time.microseconds)} µs`), ` for a whole call, on ${entry.time.device}.`),
  ];
}
