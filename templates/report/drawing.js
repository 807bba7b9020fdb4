// What every picture is made with. Names reach the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

function draw(parent, tag, attributes = {}, text = null) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text !== null) element.textContent = text;
  return parent.appendChild(element);
}

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function shortened(text, length) {
  return text.length > length ? text.slice(0, length - 1) + "…" : text;
}

function time(value) {
  const units = [["s", 1], ["ms", 1e3], ["us", 1e6], ["ns", 1e9]];
  const [unit, parts] = data.inSeconds && value > 0 ? units.find(([, parts]) => value * parts > 0.9999) ?? units[3] : ["", 1];
  return Number((value * parts).toPrecision(9)) + unit;
}

// About `count` round values from `low` to `high`.
function ticks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= rough), values = [];
  for (let nth = Math.ceil(low / step); nth * step <= high && values.length <= count; nth++) values.push(nth * step);
  return values;
}

// Sentences quote the spec between backticks.
for (const element of document.querySelectorAll("h2, .steps td, .warning, .note, .account p")) {
  for (const node of [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE)) {
    const parts = node.data.split(/`([^`]+)`/);
    node.replaceWith(...parts.map((part, nth) => (nth % 2 ? add(element, "code", part) : part)));
  }
}
