"use strict";
// Users' text reaches the page only through textContent, attributes and the canvas.
const data = JSON.parse(document.getElementById("data").textContent);
const { saturated, mismatch, not_finite, inaccurate } = data.flags;
const MARKS = [
  { flag: saturated, sign: "▼", colour: "--warn", above: true, title: "saturated" },
  { flag: not_finite, sign: "◆", colour: "--c3", above: true, title: "NaN or infinite" },
  { flag: inaccurate, sign: "●", colour: "--c4", title: "outside the tolerance" },
  { flag: mismatch, sign: "✕", colour: "--bad", title: "differs from the model" },
];
const GUIDES = { limit: "--bad", expected: "--c2", band: "--c2" };
const MOST_OVERLAID = 12, MOST_WITHOUT_UNIT = 6;
const LEFT = 62, RIGHT = 10, TOP = 16, BOTTOM = 20;
const last = Math.max(data.steps - 1, 1);
let view = [0, last];

const buffers = [];
function arrayOf(number, Kind) {
  if (!buffers[number]) {
    const text = atob(data.arrays[number]), bytes = new Uint8Array(text.length);
    for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
    buffers[number] = bytes.buffer;
  }
  return new Kind(buffers[number]);
}

function add(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  element.textContent = text;
  return element;
}

const colourOf = name => getComputedStyle(document.documentElement).getPropertyValue(name);
const grouped = n => n.toLocaleString("en-US");
const seconds = sample => `${+(sample * data.dt).toPrecision(10)} s`;

function firstFrom(samples, wanted) {
  let low = 0, high = samples.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (samples[middle] < wanted) low = middle + 1; else high = middle;
  }
  return low;
}

function ticks(low, high, most) {
  const rough = (high / 2 - low / 2) / most * 2, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(k => k * power >= 0.8 * rough), found = [];
  for (let k = Math.ceil(low / step); k * step <= high && found.length < 20; k++) {
    const value = +(k * step).toPrecision(15), size = Math.abs(value);
    found.push([value, size && (size >= 1e6 || size < 1e-4) ? value.toExponential() : String(value)]);
  }
  return found;
}

/** One canvas. Each of its lines is {samples, values, flags, colour, width}. */
class Chart {
  constructor(plot, className, title) {
    Object.assign(this, { plot, title, canvas: add(plot.figure, "canvas", className) });
    this.canvas.setAttribute("role", "img");
    let anchor = null;
    const on = (name, handler, options) => this.canvas.addEventListener(name, handler, options);
    on("pointerdown", event => {
      if (event.button) return;
      anchor = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    });
    on("pointermove", event => plot.point(this, event.offsetX, event.offsetY, anchor));
    on("pointerup", event => {
      const ends = [anchor, event.offsetX], dragged = anchor !== null && Math.abs(event.offsetX - anchor) > 5;
      anchor = null;
      if (dragged) show(...ends.map(x => this.sampleAt(x)).sort((a, b) => a - b));
      plot.point(this, dragged ? null : event.offsetX, event.offsetY);
    });
    on("pointercancel", () => { anchor = null; plot.point(this, null); });
    on("pointerleave", event => event.pointerType === "touch" || plot.point(this, null));
    on("dblclick", () => show(0, last));
    on("wheel", event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, this.sampleAt(event.offsetX));
    }, { passive: false });
  }

  x(sample) { return LEFT + (sample - view[0]) / (view[1] - view[0]) * (this.width - LEFT - RIGHT); }
  y(value) {
    const share = (value / 2 - this.low / 2) / (this.high / 2 - this.low / 2);
    return this.height - BOTTOM - Math.min(Math.max(share, -1e3), 1e3) * (this.height - TOP - BOTTOM);
  }
  sampleAt(x) { return view[0] + (x - LEFT) / (this.width - LEFT - RIGHT) * (view[1] - view[0]); }

  draw(lines, levels, marked, guides = []) {
    const canvas = this.canvas, scale = window.devicePixelRatio || 1, pen = this.pen = canvas.getContext("2d");
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [Math.round(this.width * scale), Math.round(this.height * scale)];
    pen.scale(scale, scale);
    pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    pen.lineJoin = pen.lineCap = "round";
    this.labels = [];
    this.fitWith(lines, guides);
    this.axes();
    pen.save();
    pen.rect(LEFT - 3, 0, this.width - LEFT - RIGHT + 6, this.height - BOTTOM);
    pen.clip();
    for (const [level, title] of levels) if (level > this.low && level < this.high) this.level(level, title);
    for (const guide of guides) if (guide.kind === "band") this.guide(guide);
    for (const line of lines) this.line(line);
    for (const guide of guides) if (guide.kind !== "band") this.guide(guide);
    for (const element of marked) this.marks(element);
    pen.restore();
    this.plain = null;
  }

  /** The points in view, and one more on each side. */
  span({ samples, values }) {
    return [Math.max(firstFrom(samples, view[0]) - 1, 0), Math.min(firstFrom(samples, view[1]) + 1, values.length)];
  }

  /** A limit that is far off would flatten the signal, and stays out of view. */
  fitWith(lines, guides) {
    const linesOf = ({ at, curves }) => curves.map(values => ({ samples: at, values }));
    const near = [...lines, ...guides.filter(guide => guide.kind !== "limit").flatMap(linesOf)];
    this.fit(near);
    const room = 2 * (this.high - this.low), [low, high] = [this.low - room, this.high + room];
    const limits = guides.filter(guide => guide.kind === "limit").flatMap(linesOf);
    if (limits.length) this.fit([...near, ...limits.map(one => ({ ...one, values: one.values.map(v => v > low && v < high ? v : NaN) }))]);
  }

  fit(lines) {
    let low = Infinity, high = -Infinity;
    for (const line of lines) {
      for (let [k, stop] = this.span(line); k < stop; k++) {
        const value = line.values[k];
        if (Number.isFinite(value)) { low = Math.min(low, value); high = Math.max(high, value); }
      }
    }
    this.canvas.setAttribute("aria-label", `${this.title}: ${low > high ? "no values" : `from ${low} to ${high}`}`);
    if (low > high) low = high = 0;
    const size = Math.max(-low, high), margin = Math.max((high / 2 - low / 2) * 0.14, size * 1e-13);
    const room = low === high ? size * 0.1 || 1 : Math.max(margin, 1e-300);
    [this.low, this.high] = [Math.max(low - room, -Number.MAX_VALUE), Math.min(high + room, Number.MAX_VALUE)];
  }

  axes() {
    const pen = this.pen, right = this.width - RIGHT, bottom = this.height - BOTTOM;
    [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = [colourOf("--line"), colourOf("--soft"), 1];
    pen.beginPath();
    [pen.textAlign, pen.textBaseline] = ["right", "middle"];
    const members = this.canvas.className ? [] : this.plot.port.members.filter(([value]) => value >= this.low && value <= this.high);
    const most = Math.max((bottom - TOP) / 22, 4.5), every = Math.ceil(members.length / (2 * most));
    for (const [value, label] of members.length ? members.filter((_, k) => k % every === 0) : ticks(this.low, this.high, most)) {
      const y = Math.round(this.y(value)) + 0.5;
      pen.moveTo(LEFT, y);
      pen.lineTo(right, y);
      pen.fillText(label, LEFT - 6, y, LEFT - 6);
    }
    [pen.textAlign, pen.textBaseline] = ["center", "top"];
    for (const [time, label] of ticks(view[0] * data.dt, view[1] * data.dt, Math.max((right - LEFT) / 90, 2.5))) {
      const x = Math.round(this.x(time / data.dt)) + 0.5, half = pen.measureText(`${label} s`).width / 2;
      pen.moveTo(x, TOP);
      pen.lineTo(x, bottom);
      pen.fillText(`${label} s`, Math.min(x, this.width - half), bottom + 5);
    }
    pen.stroke();
    pen.beginPath();
    pen.textAlign = "left";
    if (this.canvas.className) pen.fillText(this.title, LEFT, 2);
  }

  level(value, title) {
    const pen = this.pen, y = this.y(value);
    pen.strokeStyle = pen.fillStyle = colourOf("--warn");
    pen.setLineDash([5, 4]);
    pen.lineWidth = 1;
    pen.stroke(new Path2D(`M${LEFT} ${y}H${this.width - RIGHT}`));
    pen.setLineDash([]);
    [pen.textAlign, pen.textBaseline] = ["right", "bottom"];
    pen.fillText(title, this.width - RIGHT - 2, y - 2);
  }

  /** A band is filled between its two curves. A gap parts a guide into runs. */
  guide({ kind, title, at, curves }) {
    const pen = this.pen, path = new Path2D(), runs = [[]];
    for (let [k, stop] = this.span({ samples: at, values: at }); k < stop; k++) {
      if (curves.every(values => Number.isFinite(values[k]))) runs.at(-1).push(k); else runs.push([]);
    }
    let end = null;
    for (const run of runs.filter(one => one.length)) {
      const points = curves.flatMap((values, c) => (c ? [...run].reverse() : run).map(k => [this.x(at[k]), this.y(values[k])]));
      path.moveTo(points[0][0] - 0.1, points[0][1]);
      for (const point of points) path.lineTo(...point);
      end = points.at(-1);
    }
    pen.save();
    pen.strokeStyle = pen.fillStyle = colourOf(GUIDES[kind]);
    [pen.globalAlpha, pen.lineWidth, pen.textAlign, pen.textBaseline] = [kind === "band" ? 0.2 : 1, 1.2, "right", "bottom"];
    pen.setLineDash(kind === "limit" ? [6, 4] : []);
    if (kind === "band") pen.fill(path); else pen.stroke(path);
    if (kind === "limit" && end) this.label(title, Math.min(end[0], this.width - RIGHT) - 2, end[1] - 2);
    pen.restore();
  }

  /** Once for each title, and to the left of any other that it would cover. */
  label(title, x, y) {
    if (y < 0 || y > this.height || this.labels.some(other => other.title === title)) return;
    for (const other of this.labels) if (Math.abs(other.y - y) < 12) x = Math.min(x, other.left - 12);
    this.pen.fillText(title, x, y);
    this.labels.push({ title, y, left: x - this.pen.measureText(title).width });
  }

  /** Points that share a column of pixels are drawn as that column's extent. */
  line(line) {
    const pen = this.pen, solid = new Path2D(), bridges = new Path2D(), dots = new Path2D();
    const { samples, values } = line, roomy = this.x(1) - this.x(0) > 7;
    let before = null, top = 0, bottom = 0;
    const flush = () => {
      if (before && bottom > top) { solid.lineTo(before.x, top); solid.lineTo(before.x, bottom); solid.lineTo(before.x, before.y); }
    };
    for (let [k, stop] = this.span(line); k < stop; k++) {
      if (!Number.isFinite(values[k])) { flush(); before = null; continue; }
      const x = this.x(samples[k]), y = this.y(values[k]);
      if (before && x - before.x < 0.7) {
        [top, bottom, before.y] = [Math.min(top, y), Math.max(bottom, y), y];
        continue;
      }
      flush();
      const bridged = before && samples[k] > samples[k - 1] + 1 && x - this.x(samples[k - 1]) > 8;
      if (bridged) { bridges.moveTo(before.x, before.y); bridges.lineTo(x, y); }
      if (!before || bridged) solid.moveTo(x - 0.1, y); else if (this.plot.port.whole) solid.lineTo(x, before.y);
      solid.lineTo(x, y);
      if (roomy) { dots.moveTo(x, y); dots.arc(x, y, line.width / 2 + 1.1, 0, 7); }
      before = { x, y };
      top = bottom = y;
    }
    flush();
    pen.strokeStyle = pen.fillStyle = colourOf(line.colour);
    pen.lineWidth = line.width;
    pen.stroke(solid);
    pen.fill(dots);
    pen.lineWidth = 1;
    pen.setLineDash([1, 4]);
    pen.stroke(bridges);
    pen.setLineDash([]);
  }

  marks({ samples, flags }) {
    const pen = this.pen;
    [pen.textAlign, pen.textBaseline] = ["center", "top"];
    for (const { flag, sign, colour, above } of MARKS) {
      pen.strokeStyle = pen.fillStyle = colourOf(colour);
      let drawn = -Infinity;
      for (let k = firstFrom(samples, view[0]); k < samples.length && samples[k] <= view[1]; k++) {
        const x = this.x(samples[k]);
        if (flags[k] & flag && x - drawn > 8) pen.fillText(sign, drawn = x, above ? 3 : this.height - BOTTOM - 11);
      }
    }
    const first = flags.findIndex(raised => raised & mismatch);
    pen.lineWidth = 1;
    if (first >= 0) pen.stroke(new Path2D(`M${this.x(samples[first])} ${TOP}V${this.height}`));
  }

  /** A cursor, or the stretch that is being dragged over, on top of what was drawn. */
  overlay(from, to = from) {
    const pen = this.pen;
    if (!pen) return;
    if (this.plain) pen.putImageData(this.plain, 0, 0);
    if (from === null) return;
    this.plain ??= pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
    pen.fillStyle = from === to ? "#8889" : "#5b9bf040";
    pen.fillRect(Math.min(from, to) - 0.5, TOP, Math.abs(to - from) + 1, this.height - TOP - BOTTOM);
  }
}

const guidesOf = elements => data.guides.filter(guide => elements.some(element => element.name === guide.element))
  .map(guide => ({ ...guide, at: arrayOf(guide.at, Float64Array), curves: guide.curves.map(number => arrayOf(number, Float64Array)) }));

/** A legend's entry, which hides and shows the plot's curve of this key. */
function toggle(legend, plot, key, colour, text) {
  const button = add(legend, "button");
  add(button, "span", "swatch").style.background = `var(${colour})`;
  button.append(text);
  button.setAttribute("aria-pressed", true);
  button.addEventListener("click", () => {
    if (!plot.hidden.delete(key)) plot.hidden.add(key);
    button.setAttribute("aria-pressed", !plot.hidden.has(key));
    plot.draw();
  });
}

function place(readout, chart, x, rows) {
  readout.textContent = rows.join("\n");
  const left = x > chart.width / 2 ? x - readout.offsetWidth - 12 : x + 12;
  readout.style.left = `${Math.max(Math.min(left, chart.width - readout.offsetWidth), 0)}px`;
  readout.style.top = `${chart.canvas.offsetTop + TOP}px`;
}

/** One port: its values on every leg, and their errors. */
class Plot {
  constructor(port) {
    this.port = port;
    this.figure = add(document.getElementById("plots"), "figure", port.role);
    this.figure.dataset.port = port.name;
    this.hidden = new Set();
    const troubled = [mismatch, inaccurate, saturated, not_finite].map(flag => port.elements.findIndex(e => e.raised & flag));
    this.chosen = troubled.find(k => k >= 0) ?? -1;
    this.caption();
    this.charts = [new Chart(this, "", port.name)];
    if (port.curves.length > 1) {
      const unit = port.step ? `steps of ${port.format}` : port.unit;
      this.charts.push(new Chart(this, "error", `error from the reference${unit && `, in ${unit}`}`));
    }
    this.readout = add(this.figure, "div", "readout");
    this.readout.hidden = true;
  }

  style(curve) {
    const alone = this.port.curves.length === 1;
    return { colour: alone ? "--accent" : `--c${curve && 1 + (curve - 1) % 5}`, width: alone ? 1.6 : curve ? 1.3 : 4 };
  }

  caption() {
    const port = this.port, caption = add(this.figure, "figcaption");
    add(caption, "strong", "", port.name).title = port.description;
    add(caption, "span", "note", [port.role, port.unit, port.format].filter(Boolean).join(" · "));
    if (port.size > 1) {
      const select = add(caption, "select"), shown = port.elements.length;
      select.setAttribute("aria-label", `element of ${port.name}`);
      add(select, "option", "", shown < port.size ? `${shown} of ${grouped(port.size)} elements` : `all ${shown} elements`);
      for (const element of port.elements) add(select, "option", "", element.name + (element.raised ? " !" : ""));
      select.selectedIndex = this.chosen + 1;
      select.addEventListener("change", () => { this.chosen = select.selectedIndex - 1; this.draw(); });
    }
    const legend = add(caption, "span", "legend");
    port.curves.forEach(({ legs }, curve) => toggle(legend, this, curve, this.style(curve).colour, legs.join(", ")));
    for (const kind of new Set(guidesOf(port.elements).map(guide => guide.kind))) toggle(legend, this, kind, GUIDES[kind], kind);
    for (const { flag, sign, colour, title } of MARKS) {
      if (port.elements.some(e => e.raised & flag)) add(legend, "span", "", `${sign} ${title}`).style.color = `var(${colour})`;
    }
  }

  /** Those on show, with each curve's values and errors. The reference is the first curve. */
  elements(chosen = this.chosen) {
    this.decoded ??= this.port.elements.map((element, k) => {
      const values = this.port.curves.map(curve => arrayOf(curve.values[k], Float64Array));
      const errors = values.map(own => own.map((v, i) => v === values[0][i] ? 0 : (v - values[0][i]) / (this.port.step ?? 1)));
      const [samples, flags] = [arrayOf(element.samples, Uint32Array), arrayOf(element.flags, Uint8Array)];
      return { name: element.name, samples, flags, values, errors };
    });
    return chosen < 0 ? this.decoded : [this.decoded[chosen]];
  }

  draw() {
    this.stale = false;
    const port = this.port, elements = this.elements();
    const guides = guidesOf(elements).filter(guide => !this.hidden.has(guide.kind));
    const lines = (key, from) => [...port.curves.keys()].filter(c => c >= from && !this.hidden.has(c))
      .flatMap(curve => elements.map(e => ({ samples: e.samples, values: e[key][curve], ...this.style(curve) })));
    this.charts[0].draw(lines("values", 0), port.limits.map(limit => [limit, `end of ${port.format}`]), elements, guides);
    const tolerances = data.atol ? [1, -1].map(sign => [sign * data.atol / (port.step ?? 1), "atol"]) : [];
    this.charts[1]?.draw(lines("errors", 1), tolerances, []);
  }

  /** A mode goes by its name. Of a long word, the page holds only the nearest double. */
  text(value) {
    const member = this.port.members.find(([own]) => own === value);
    return member ? member[1] : this.port.whole && !Number.isSafeInteger(value) ? `about ${value.toPrecision(15)}` : value;
  }

  point(chart, x, y, anchor = null) {
    this.readout.hidden = x === null || anchor !== null || !chart.pen;
    if (this.readout.hidden) return this.charts.forEach(one => one.overlay(x === null ? null : anchor, x));
    const key = chart === this.charts[0] ? "values" : "errors", curves = this.port.curves;
    let best = { gap: Infinity };
    for (const element of this.elements()) {
      const stop = Math.min(firstFrom(element.samples, chart.sampleAt(x + 4)) + 1, element.samples.length);
      for (let k = Math.max(firstFrom(element.samples, chart.sampleAt(x - 4)) - 1, 0); k < stop; k++) {
        const rises = element[key].map(values => Math.abs(chart.y(values[k]) - y) || 0);
        const gap = 3 * Math.abs(chart.x(element.samples[k]) - x) + Math.min(...rises);
        if (gap < best.gap) best = { gap, element, k };
      }
    }
    const { element, k } = best, sample = element.samples[k], at = chart.x(sample);
    const rows = curves.flatMap(({ legs }, c) => k < element.values[c].length
      ? `${legs.join(", ")}: ${this.text(element.values[c][k])}${c ? ` (${+element.errors[c][k].toPrecision(3)}${this.port.step ? " steps" : ""})` : ""}` : []);
    const raised = MARKS.filter(mark => element.flags[k] & mark.flag).map(mark => mark.title);
    place(this.readout, chart, x, [`${element.name} at sample ${grouped(sample)}, ${seconds(sample)}`, ...rows, ...raised]);
    this.charts.forEach(one => one.overlay(at));
  }
}

/** The signals of one unit in one chart, as the reference has them. */
class Overlay {
  constructor(unit, members, before) {
    const title = unit ? `in ${unit}` : "with no unit";
    this.port = { members: [] };
    this.figure = add(before.parentNode, "figure", "overlay");
    before.before(this.figure);
    this.hidden = new Set();
    const caption = add(this.figure, "figcaption");
    add(caption, "strong", "", `Signals ${title}`);
    const legend = add(caption, "span", "legend"), colours = ["--accent", "--c4", "--c2", "--c3", "--c5", "--c1"];
    this.lines = members.flatMap(plot => plot.elements(-1)).slice(0, MOST_OVERLAID).map(({ name, samples, values }, k) => (
      { name, samples, values: values[0], colour: colours[k % colours.length], width: k < colours.length ? 1.8 : 0.9 }));
    for (const line of this.lines) toggle(legend, this, line, line.colour, line.name);
    this.chart = new Chart(this, "", `signals ${title}`);
    this.readout = add(this.figure, "div", "readout");
    this.readout.hidden = true;
  }

  shown() { return this.lines.filter(line => !this.hidden.has(line)); }

  draw() {
    this.stale = false;
    this.chart.draw(this.shown(), [], [], guidesOf(this.shown()).filter(guide => guide.kind === "limit"));
  }

  point(chart, x, y, anchor = null) {
    this.readout.hidden = x === null || anchor !== null || !chart.pen;
    if (this.readout.hidden) return chart.overlay(x === null ? null : anchor, x);
    const sample = Math.min(Math.max(Math.round(chart.sampleAt(x)), 0), data.steps - 1);
    const rows = this.shown().map(({ name, samples, values }) => {
      const k = firstFrom(samples, sample);
      return `${name}: ${values[k]}${samples[k] === sample ? "" : ` (at sample ${grouped(samples[k])})`}`;
    });
    place(this.readout, chart, x, [`sample ${grouped(sample)}, ${seconds(sample)}`, ...rows]);
    chart.overlay(chart.x(sample));
  }
}

const plots = data.ports.map(port => new Plot(port)), ofUnit = new Map();
for (const plot of plots.filter(({ port }) => !port.whole && port.size <= (port.unit ? MOST_OVERLAID / 2 : 1))) {
  ofUnit.set(plot.port.unit, [...ofUnit.get(plot.port.unit) ?? [], plot]);
}
for (const [unit, members] of ofUnit) {
  if (members.length > 1 && (unit || members.length <= MOST_WITHOUT_UNIT)) plots.push(new Overlay(unit, members, plots[0].figure));
}

/** Only plots near the screen are drawn; the rest follow as they come into sight. */
function refresh(all = false) {
  for (const plot of plots) {
    const box = plot.stale && plot.figure.getBoundingClientRect();
    if (box && (all || plots.length <= 12 || (box.bottom > -600 && box.top < innerHeight + 600))) plot.draw();
  }
}

function show(from, to) {
  const length = Math.min(Math.max(to - from, 4), last), start = Math.min(Math.max((from + to - length) / 2, 0), last - length);
  view = [start, start + length];
  const [first, final] = [Math.ceil(view[0]), Math.min(Math.floor(view[1]), data.steps - 1)];
  document.getElementById("range").textContent = `samples ${grouped(first)} to ${grouped(final)}`;
  for (const plot of plots) plot.stale = true;
  refresh();
}

function zoom(factor, centre = (view[0] + view[1]) / 2) {
  show(centre + (view[0] - centre) * factor, centre + (view[1] - centre) * factor);
}

document.addEventListener("click", event => {
  const { zoom: factor, move, sample, port } = event.target.closest("button")?.dataset ?? {};
  if (factor) zoom(+factor);
  if (move) show(...view.map(end => end + move * (view[1] - view[0])));
  if (sample) {
    (plots.find(plot => plot.port.name === port) ?? plots[0]).figure.scrollIntoView();
    show(+sample - 25, +sample + 25);
  }
});
addEventListener("scroll", () => refresh(), { passive: true });
addEventListener("beforeprint", () => refresh(true));
new ResizeObserver(() => show(...view)).observe(document.getElementById("plots"));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => show(...view));
show(0, last);
