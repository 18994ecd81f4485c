// Making elements, and writing figures. A string among the children is always text, never markup.
"use strict";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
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
  const kind = /^failed/i.test(status) ? "bad" : /part|weakly/.test(status) ? "fair" : /passed/.test(status) ? "good" : "";
  return html("span", { class: `badge ${kind}` }, status === "FAILED" ? "wrong results" : status);
}

function meter(share) {
  const bar = html("span", { class: "meter" });
  bar.style.setProperty("--share", Math.min(share, 1));
  return [percent(share), bar];
}

const card = (title, ...children) => html("section", { class: "card" }, html("h2", null, title), children);
const caption = (...children) => html("p", { class: "caption" }, children);

/** `choices` are pairs of a value and what shows for it. */
function switcher(choices, chosen, choose) {
  const buttons = choices.map(([value, label]) =>
    html("button", { "aria-pressed": String(value === chosen), onclick: (event) => press(event.currentTarget, value) }, label));
  function press(button, value) {
    for (const each of buttons) each.setAttribute("aria-pressed", each === button);
    choose(value);
  }
  return html("div", { class: "switcher" }, buttons);
}

const linkTo = (row) => `#${new URLSearchParams({ target: row.target, kernel: row.kernel })}`;
