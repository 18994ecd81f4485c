// Making elements, and writing figures. A string among the children is always text, never markup.
"use strict";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const product = (numbers) => numbers.reduce((total, number) => total * number, 1);

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = (number) => WHOLE.format(number);
const figure = (number) => (number >= 1000 ? WHOLE : THREE_DIGITS).format(number);
const percent = (share) => `${whole(100 * share)}%`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : noun.endsWith("h") ? "es" : "s"}`;

function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 4);
  return `${figure(count / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function hueOf(name) {
  return [...name].reduce((hue, letter) => (hue * 37 + letter.codePointAt(0)) % 360, 11);
}

function tinted(element, name) {
  element.style.setProperty("--hue", hueOf(name));
  return element;
}

const chip = (pipeline) => tinted(html("span", { class: "chip" }, pipeline), pipeline);

function badge(status) {
  const kind = /^failed|broken/i.test(status) ? "bad" : /part|weakly|changed/.test(status) ? "fair" : /passed|fixed/.test(status) ? "good" : "";
  return html("span", { class: `badge ${kind}` }, status === "FAILED" ? "wrong results" : status);
}

function bar(share) {
  const element = html("span", { class: "meter" });
  element.style.setProperty("--share", Math.min(share, 1));
  return element;
}

const meter = (share) => [percent(share), bar(share)];

const card = (title, ...children) => html("section", { class: "card" }, html("h2", null, title), children);
const caption = (...children) => html("p", { class: "caption" }, children);

const flagged = (text, isBad) => html("span", { class: isBad ? "warn" : null }, text);
const estimated = (time) => html("i", null, `~${figure(time)}`);
const measured = (time) => html("b", null, figure(time));
const asYaml = (value) => (Array.isArray(value) ? `[${value.map(asYaml).join(", ")}]` : String(value));
const facts = (pairs) => html("dl", null, pairs.filter(Boolean).map(([term, ...text]) => [html("dt", null, term), html("dd", null, text)]));

/** `choices` are pairs of a value and what shows for it. The arrow keys move among them. */
function switcher(name, choices, chosen, choose) {
  const buttons = choices.map(([value, label]) => html("button", { id: `${name} ${value}`, onclick: () => (press(value), choose(value)) }, label));
  function press(value) {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", choices[at][0] === value));
  }
  function onkeydown(event) {
    const next = buttons[buttons.indexOf(event.target) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    next.focus();
    next.click();
  }
  press(chosen);
  return Object.assign(html("div", { class: "switcher", role: "group", "aria-label": name, onkeydown }, buttons), { press });
}
