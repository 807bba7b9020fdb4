// Cycles, the distributions of response times, the figures of a sweep, and trajectories.
"use strict";

function showCycle(holder, cycle, id) {
  if (cycle.length === 0) return;
  const [width, height] = [420, cycle.length > 2 ? 230 : 130];
  const svg = draw(holder, "svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "the cycle" });
  const marker = draw(svg, "marker", { id, viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 6, markerHeight: 6, orient: "auto" });
  draw(marker, "path", { d: "M0 0L10 5L0 10z", class: "faint" });
  const place = (nth) => {
    const angle = Math.PI + (2 * Math.PI * nth) / cycle.length;
    return [width / 2 + 140 * Math.cos(angle), height / 2 + (height / 2 - 32) * Math.sin(angle)];
  };
  cycle.forEach((edge, nth) => {
    const share = 0.2, arc = Array.from({ length: 21 }, (_, step) => place(nth + share + ((1 - 2 * share) * step) / 20));
    draw(svg, "polyline", { points: arc.join(" "), class: `edge ${edge.kind}`, "marker-end": `url(#${id})` });
    const [x, y] = place(nth + 0.5), [left, top] = place(nth);
    draw(svg, "text", { x, y: y + (y < height / 2 ? -8 : 16), "text-anchor": "middle", class: "faint" }, `${edge.kind} on ${shortened(edge.item, 18)}`);
    draw(svg, "rect", { x: left - 62, y: top - 12, width: 124, height: 24, rx: 12, class: "node" });
    draw(draw(svg, "text", { x: left, y: top + 4, "text-anchor": "middle" }, shortened(edge.from, 20)), "title", {}, edge.from);
  });
}

// A plot with an axis from 0 to `most` along its bottom. Returns it, and where a value goes.
function plot(caption, height, left, most, format) {
  const figure = add(document.querySelector(".plots"), "figure");
  add(figure, "figcaption", caption);
  const svg = draw(figure, "svg", { viewBox: `0 0 340 ${height + 18}`, role: "img", "aria-label": caption });
  const x = (value) => left + (value / (most || 1)) * (318 - left);
  for (const tick of ticks(0, most || 1, 4)) {
    draw(svg, "line", { x1: x(tick), x2: x(tick), y1: 4, y2: height, class: "rule" });
    draw(svg, "text", { x: x(tick), y: height + 14, "text-anchor": "middle", class: "faint" }, format(tick));
  }
  return [svg, x];
}

const percent = (share) => Number((share * 100).toPrecision(6)) + "%";

function showCurve({ name, deadline, points }) {
  const [longest, rarest] = points.at(-1), decades = Math.max(1, Math.ceil(-Math.log10(rarest)));
  const [svg, x] = plot(`${name}: the share of jobs with at least this response time`, 140, 62, Math.max(longest, deadline ?? 0) * 1.03, time);
  const y = (share) => 10 - (Math.log10(share) / decades) * 128;
  for (let decade = 0; decade <= decades; decade += Math.ceil(decades / 5)) {
    draw(svg, "line", { x1: x(0), x2: 318, y1: y(10 ** -decade), y2: y(10 ** -decade), class: "rule" });
    draw(svg, "text", { x: x(0) - 4, y: y(10 ** -decade) + 4, "text-anchor": "end", class: "faint" }, percent(10 ** -decade));
  }
  const steps = points.map(([value, share]) => `V${y(share)}H${x(value)}`).join("");
  draw(svg, "path", { d: `M${x(0)} ${y(1)}${steps}V140`, class: "curve" });
  if (deadline === null) return;
  draw(svg, "line", { x1: x(deadline), x2: x(deadline), y1: 4, y2: 140, class: "limit" });
  draw(svg, "text", { x: x(deadline) - 4, y: 22, "text-anchor": "end", class: "deadline" }, "deadline");
}

// A row for each point: a range, a dot within it, and the limit that applies there.
function showSweep({ title, isTime, figures }) {
  const most = figures.flat().reduce((most, value) => Math.max(most, value ?? 0), 0);
  const [svg, x] = plot(title, figures.length * 15 + 6, 135, most * 1.03, isTime ? time : percent);
  figures.forEach((figure, nth) => {
    const y = 12 + nth * 15, [low, middle, high, limit] = figure ?? [];
    draw(draw(svg, "text", { x: 130, y: y + 4, "text-anchor": "end" }, shortened(data.labels[nth], 22)), "title", {}, data.labels[nth]);
    if (!figure) return;
    draw(svg, "line", { x1: x(low), x2: x(high), y1: y, y2: y, class: "curve" });
    draw(svg, "circle", { cx: x(middle), cy: y, r: 3, class: "running" });
    if (limit !== null) draw(svg, "line", { x1: x(limit), x2: x(limit), y1: y - 7.5, y2: y + 7.5, class: "limit" });
  });
}

// A line for each expression in each run, and a colour for each expression.
function showSimulation({ title, lines }) {
  const points = lines.flatMap((line) => line.points), names = [...new Set(lines.map((line) => line.name))];
  const extreme = (pick, axis) => points.reduce((best, point) => pick(best, point[axis]), points[0]?.[axis] ?? 0);
  const low = extreme(Math.min, 1), high = extreme(Math.max, 1) > low ? extreme(Math.max, 1) : low + 1 + Math.abs(low);
  const [svg, x] = plot(title, 170, 48, extreme(Math.max, 0), time), series = (name) => `series-${names.indexOf(name) % 6}`;
  const y = (value) => 164 - ((value - low) / (high - low)) * 154;
  for (const tick of ticks(low, high, 5)) {
    draw(svg, "line", { x1: x(0), x2: 318, y1: y(tick), y2: y(tick), class: "rule" });
    draw(svg, "text", { x: x(0) - 4, y: y(tick) + 4, "text-anchor": "end", class: "faint" }, Number(tick.toPrecision(9)));
  }
  const opacity = Math.max(0.2, Math.sqrt(names.length / lines.length));
  for (const { name, points } of lines) {
    draw(svg, "polyline", { points: points.map(([at, value]) => [x(at), y(value)]).join(" "), class: `line ${series(name)}`, opacity });
  }
  names.forEach((name) => add(svg.parentNode, "span", name, `key ${series(name)}`));
}

document.querySelectorAll(".cycle").forEach((holder, nth) => showCycle(holder, data.accounts[nth].cycle, `arrow-${nth}`));
data.curves?.forEach(showCurve);
data.plots?.forEach(showSweep);
data.simulations?.forEach(showSimulation);
