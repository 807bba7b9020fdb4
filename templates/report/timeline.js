// The timeline of an account: a lane for each CPU, each actor and each item that is locked.
"use strict";

const WIDTH = 1100, LABELS = 150, LANE = 22, AXIS = 20, MOST_LANES = 14, MOST_ITEMS = 8;
const KEY = [["running", "runs"], ["ready", "waits for a CPU"], ["blocked", "waits for a lock"], ["undoing", "undoes"],
  ["using_device", "device"], ["delayed", "delay, queue or closed partition"], ["exclusive_lock", "exclusive lock"], ["shared_lock", "shared lock"]];
const ON_A_CPU = new Set(["running", "undoing", "switching", "spinning"]);
const MARKS = { release: "▲", commit: "●", abort: "✕", drop: "✕", miss: "!" };

function groupBy(list, key) {
  const groups = new Map();
  for (const element of list) (groups.get(key(element)) ?? groups.set(key(element), []).get(key(element))).push(element);
  return groups;
}

// Puts groups of stretches into as few lanes as keep them from overlapping.
function pack(groups) {
  const lanes = [];
  for (const group of groups.sort((a, b) => a[0].from - b[0].from)) {
    const lane = lanes.find((lane) => lane.at(-1).to <= group[0].from);
    if (lane) lane.push(...group); else lanes.push([...group]);
  }
  return lanes;
}

function lanesOf({ timeline, summary, steps }) {
  const story = [summary, ...steps.map((step) => step.text)].join(" ");
  const isNamed = (name) => story.split(name).slice(1).some((rest) => !/^[\w[]/.test(rest));
  const namedFirst = (lanes, most, name) => {
    const hasNamed = (lane) => lane.stretches.some((stretch) => isNamed(name(stretch)));
    return [...lanes.filter(hasNamed), ...lanes.filter((lane) => !hasNamed(lane))].slice(0, most);
  };
  const locks = timeline.stretches.filter((stretch) => stretch.kind.endsWith("_lock"));
  const spells = timeline.stretches.filter((stretch) => !stretch.kind.endsWith("_lock"));
  const busy = groupBy(spells.filter(({ kind }) => ON_A_CPU.has(kind)), (stretch) => stretch.cpu);
  const cpus = [...busy].sort().flatMap(([cpu, stretches]) =>
    pack(stretches.map((stretch) => [stretch])).map((stretches, nth) => ({ label: `CPU ${cpu ?? nth + 1}`, stretches, showsJobs: true })));
  // A job that the account names has a lane of its own.
  const actors = [...groupBy(spells, ({ job, actor }) => (isNamed(job) ? job : actor))].flatMap(([label, stretches]) =>
    pack([...groupBy(stretches, (stretch) => stretch.job).values()]).map((stretches) =>
      ({ label: stretches[0].job === stretches.at(-1).job ? stretches[0].job : label, stretches })));
  const items = [...groupBy(locks, (stretch) => stretch.item)].map(([label, stretches]) => ({ label, stretches, showsJobs: true }));
  items.sort((a, b) => b.stretches.length - a.stretches.length);
  const lanes = [...cpus.slice(0, MOST_LANES), ...namedFirst(actors, MOST_LANES, (stretch) => stretch.job),
    ...namedFirst(items, MOST_ITEMS, (stretch) => stretch.item)];
  return { lanes, hidden: cpus.length + actors.length + items.length - lanes.length };
}

function linked(parent, { line, file }, tag, attributes, tip, text = null) {
  const [anchor, place] = file ? [`${file}:${line}`, `${file}:${line}`] : [`line-${line}`, `line ${line}`];
  const shape = draw(line ? draw(parent, "a", { href: `#${anchor}`, tabindex: -1 }) : parent, tag, attributes, text);
  draw(shape, "title", {}, tip + (line ? ` (${place})` : ""));
}

function drawLane(svg, { label, stretches, showsJobs }, top, [from, to], x, events) {
  draw(svg, "line", { x1: 0, x2: WIDTH, y1: top + LANE, y2: top + LANE, class: "rule" });
  draw(svg, "text", { x: 0, y: top + 15 }, shortened(label, 22));
  const isVisible = (instant) => instant !== null && from <= instant && instant <= to;
  for (const stretch of stretches.filter((stretch) => stretch.to > from && stretch.from < to)) {
    const left = x(Math.max(stretch.from, from)), width = Math.max(x(Math.min(stretch.to, to)) - left - 0.5, 0.6);
    const isThin = !showsJobs && !ON_A_CPU.has(stretch.kind) && stretch.kind !== "blocked";
    const box = { x: left, width, y: top + (isThin ? 8 : 3), height: isThin ? 7 : 16, class: stretch.kind };
    linked(svg, stretch, "rect", box, `${stretch.job}: ${stretch.text}, ${time(stretch.from)} to ${time(stretch.to)}`);
    const caption = showsJobs ? stretch.job : stretch.text;
    if (!isThin && width > 6 * caption.length + 6) draw(svg, "text", { x: left + 3, y: top + 15, class: stretch.kind === "shared_lock" ? "on-bar pale" : "on-bar" }, caption);
  }
  for (const [job, [{ deadline }]] of showsJobs ? [] : groupBy(stretches, (stretch) => stretch.job)) {
    const mark = (instant, kind) => ({ x: x(instant), y: top + (kind === "release" ? 23 : 8), "text-anchor": "middle", class: kind, "font-size": 9 });
    if (isVisible(deadline)) linked(svg, {}, "text", mark(deadline, "due"), `${job} is due at ${time(deadline)}`, "▼");
    for (const event of (events.get(job) ?? []).filter((event) => isVisible(event.time)))
      linked(svg, event, "text", mark(event.time, event.kind), `${job} ${event.text}, at ${time(event.time)}`, MARKS[event.kind]);
  }
}

function showTimeline(holder, account) {
  const { timeline } = account, { lanes, hidden } = lanesOf(account), whole = [timeline.from, timeline.to];
  if (lanes.length === 0 || !(timeline.to > timeline.from)) return;
  const events = groupBy(timeline.events.filter((event) => event.kind in MARKS), (event) => event.job);
  const height = AXIS + lanes.length * LANE + 4;
  const svg = draw(holder, "svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": `timeline of ${account.property}` });
  let view = whole;

  function show(from, length) {
    length = Math.min(Math.max(length, (whole[1] - whole[0]) * 1e-6), whole[1] - whole[0]);
    from = Math.min(Math.max(from, whole[0]), whole[1] - length);
    view = [from, from + length];
    const x = (instant) => LABELS + ((instant - from) / length) * (WIDTH - LABELS - 20);
    svg.replaceChildren();
    for (const tick of ticks(...view, 10)) {
      draw(svg, "line", { x1: x(tick), x2: x(tick), y1: AXIS - 4, y2: height, class: "rule" });
      draw(svg, "text", { x: x(tick), y: 11, "text-anchor": "middle", class: "faint tick" }, time(tick));
    }
    lanes.forEach((lane, nth) => drawLane(svg, lane, AXIS + nth * LANE, view, x, events));
    if (view[0] <= account.time && account.time <= view[1])
      draw(svg, "line", { x1: x(account.time), x2: x(account.time), y1: AXIS - 4, y2: height, class: "limit" });
  }
  const zoom = (factor, centre) => show(centre - (centre - view[0]) * factor, (view[1] - view[0]) * factor);
  const timeAPixel = () => ((view[1] - view[0]) / (WIDTH - LABELS - 20)) * (WIDTH / svg.clientWidth);
  const focus = () => (view[0] <= account.time && account.time <= view[1] ? account.time : (view[0] + view[1]) / 2);

  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const left = svg.getBoundingClientRect().left + (LABELS * svg.clientWidth) / WIDTH;
    zoom(event.deltaY < 0 ? 0.8 : 1.25, view[0] + (event.clientX - left) * timeAPixel());
  }, { passive: false });
  svg.addEventListener("pointermove", (event) => {
    if (event.buttons === 1 && event.movementX) show(view[0] - event.movementX * timeAPixel(), view[1] - view[0]);
  });
  const tools = add(holder, "div", "", "tools");
  add(tools, "button", "Zoom in").onclick = () => zoom(0.5, focus());
  add(tools, "button", "Zoom out").onclick = () => zoom(2, focus());
  for (const [kind, text] of KEY.filter(([kind]) => timeline.stretches.some((stretch) => stretch.kind === kind))) {
    const entry = add(tools, "span");
    draw(draw(entry, "svg"), "rect", { width: 10, height: 10, class: kind });
    entry.append(text);
  }
  add(tools, "span", "▲ release  ▼ deadline  ● commit  ✕ abort" + (hidden ? `  ·  ${hidden} more lane(s) in the replay` : ""));
  add(tools, "span", "Drag to move, Ctrl+wheel to zoom, click for the source.", "hint");
  show(whole[0], whole[1] - whole[0]);
}

document.querySelectorAll(".timeline").forEach((holder, nth) => showTimeline(holder, data.accounts[nth]));
