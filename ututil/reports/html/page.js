"use strict";
// Draws the charts of a case when it is opened. error_map.py and timeline.py describe their data.
const NOT_FINITE = 33, WRONG = 64, UNWRITTEN = 255;
const FONT = "11px system-ui, sans-serif";
const tip = document.getElementById("tip");

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const figure = (number) => number.toLocaleString("en");
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const source = new ReadableStream({ start: (stream) => (stream.enqueue(bytes), stream.close()) });
  return new Response(source.pipeThrough(new DecompressionStream("deflate"))).json();
}

// A cleared context that counts in CSS pixels, and its width.
function prepare(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth, scale = height < 4000 ? devicePixelRatio : 1;
  canvas.width = width * scale;
  canvas.height = height * scale;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.font = FONT;
  pen.textBaseline = "middle";
  return [pen, width];
}

function write(pen, text, x, y, align = "left", colour = "quiet") {
  pen.fillStyle = theme(colour);
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

function onHover(canvas, describe) {
  canvas.onmouseleave = () => (tip.hidden = true);
  canvas.onmousemove = (event) => {
    tip.textContent = describe(event.offsetX, event.offsetY) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 16}px`;
  };
}

function levelColour(level) {
  if (level === 0) return theme("exact");
  if (level === UNWRITTEN) return "#e8b400";
  if (level === WRONG + NOT_FINITE) return "#9b3fd1";
  const depth = Math.min(level % WRONG, 24) / 24;
  return level < WRONG ? `hsl(208 70% ${74 - 40 * depth}%)` : `hsl(${12 - 14 * depth} 78% ${66 - 26 * depth}%)`;
}

function bucketName(bucket, unit) {
  if (bucket === 0) return "exact";
  if (bucket === NOT_FINITE) return "NaN or Inf";
  const low = figure(2 ** (bucket - 1)), high = figure(2 ** bucket - 1);
  return `${bucket === 1 ? low : bucket === NOT_FINITE - 1 ? `${low} or more` : `${low} to ${high}`} ${unit} off`;
}

function drawMap(canvas, map) {
  const rows = map.cells.length / map.columns, height = clamp(rows * 24, 48, 200), left = 52;
  const [pen, width] = prepare(canvas, height);
  const x = (column) => Math.round(left + (column * (width - left)) / map.columns);
  const y = (row) => Math.round((row * height) / rows);
  const first = (row, column) => row * map.cell_rows * map.width + column * map.cell_columns;
  const colours = Array.from({ length: 256 }, (_, level) => levelColour(level)), ink = theme("ink");
  const eachCell = (visit) => map.cells.forEach((level, cell) => {
    const row = Math.floor(cell / map.columns), column = cell % map.columns;
    if (first(row, column) < map.elements) visit(cell, row, column, level);
  });
  eachCell((cell, row, column, level) => {
    pen.fillStyle = colours[level];
    pen.fillRect(x(column), y(row), x(column + 1) - x(column), y(row + 1) - y(row));
  });

  // Where cores take turns every few cells, their boundaries would hide the errors.
  const edges = [], blocks = map.cores.map((name) => name.replace(/ \(.*/, ""));
  // Sub-cores that share a block are told apart as in the table: "core 0 (veccore1)" becomes "0 vec1".
  const names = new Set(blocks).size < blocks.length ? map.cores.map((name) => name.replace(/core ?|[()]/g, "")) : blocks;
  let labelled = -Infinity;
  eachCell((cell, row, column) => {
    const owner = map.owners[cell], isNew = row === 0 || owner !== map.owners[cell - map.columns];
    if (row && isNew) edges.push([x(column), y(row), x(column + 1) - x(column), 1]);
    if (column && owner !== map.owners[cell - 1]) edges.push([x(column), y(row), 1, y(row + 1) - y(row)]);
    if (column === 0 && isNew && map.cores[owner] && y(row) >= labelled + 12 && y(row) < height - 9) {
      labelled = y(row);
      write(pen, names[owner], left - 6, labelled + 7, "right");
    }
  });
  const covered = edges.reduce((sum, edge) => sum + edge[2] * edge[3], 0) / (width * height);
  pen.fillStyle = ink;
  pen.globalAlpha = covered > 0.1 ? 0.15 : 0.55;
  edges.forEach((edge) => pen.fillRect(...edge));

  onHover(canvas, (atX, atY) => {
    const row = Math.floor((atY / height) * rows), column = Math.floor(((atX - left) / (width - left)) * map.columns);
    const cell = row * map.columns + column, level = map.cells[cell];
    if (column < 0 || level === undefined || first(row, column) >= map.elements) return null;
    const size = map.cell_rows * map.cell_columns > 1 ? `${map.cell_rows} × ${map.cell_columns} elements from ` : "";
    const state = level === UNWRITTEN ? "never written"
      : `${size && level ? "at worst " : ""}${bucketName(level % WRONG, map.unit)}${level >= WRONG ? ", a mismatch" : ""}`;
    return `${size}index ${first(row, column)}\n${map.cores[map.owners[cell]] ?? "no core"}: ${state}`;
  });
}

function drawLegend(caption, map) {
  const entries = [
    ["exact", 0, (level) => level === 0],
    ["within tolerance", 3, (level) => level > 0 && level < WRONG],
    ["mismatch", WRONG + 14, (level) => level >= WRONG && level < WRONG + NOT_FINITE],
    ["NaN or Inf", WRONG + NOT_FINITE, (level) => level === WRONG + NOT_FINITE],
    ["never written", UNWRITTEN, (level) => level === UNWRITTEN],
  ];
  caption.replaceChildren();
  for (const [name, level] of entries.filter((entry) => map.cells.some(entry[2]))) {
    const entry = document.createElement("span"), swatch = document.createElement("i");
    swatch.style.background = levelColour(level);
    entry.append(swatch, name);
    caption.append(entry);
  }
  caption.append(`Rows of ${figure(map.width)}; lines divide cores.`);
}

function drawHistogram(canvas, map) {
  const totals = map.within.map((count, bucket) => count + map.wrong[bucket]);
  const last = Math.max(7, totals.findLastIndex((count, bucket) => count && bucket < NOT_FINITE));
  const buckets = [...totals.keys()].filter((bucket) => bucket <= last || totals[bucket]);
  const height = 200, left = 34, base = height - 18, [pen, width] = prepare(canvas, height);
  const decades = Math.max(1, Math.ceil(Math.log10(Math.max(...totals))));
  const y = (count) => base - (count ? ((Math.log10(count) + 0.3) / (decades + 0.3)) * (base - 8) : 0);
  const step = (width - left) / buckets.length, every = Math.ceil(34 / step);
  const short = (number) => number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 0 });
  for (let decade = 0; decade <= decades; decade++) {
    write(pen, short(10 ** decade), left - 6, y(10 ** decade), "right");
    pen.fillStyle = theme("rule");
    pen.fillRect(left, Math.round(y(10 ** decade)), width, 1);
  }
  buckets.forEach((bucket, place) => {
    const x = left + place * step;
    for (const [count, level] of [[totals[bucket], bucket], [map.wrong[bucket], WRONG + bucket]]) {
      pen.fillStyle = level ? levelColour(level) : "#9aa7b8";
      pen.fillRect(x + 1, y(count), step - 2, base - y(count));
    }
    const name = bucket === NOT_FINITE ? "NaN" : bucket ? short(2 ** (bucket - 1)) : "0";
    const isRoomy = place % every === 0 && (!totals[NOT_FINITE] || place < buckets.length - every);
    if (isRoomy || bucket === NOT_FINITE) write(pen, name, Math.min(x + step / 2, width - 14), base + 10, "center");
  });
  canvas.nextElementSibling.textContent = `Elements by their error${map.unit && ` in ${map.unit}`}, on log scales.`;
  onHover(canvas, (x) => {
    const bucket = buckets[Math.floor((x - left) / step)];
    if (bucket === undefined) return null;
    return `${bucketName(bucket, map.unit)}: ${figure(totals[bucket])} elements, ${figure(map.wrong[bucket])} mismatches`;
  });
}

function errors(holder, map) {
  return () => {
    drawMap(holder.querySelector(".map"), map);
    drawLegend(holder.querySelector("figcaption"), map);
    drawHistogram(holder.querySelector(".histogram"), map);
  };
}

function timeline(holder, data) {
  const canvas = holder.querySelector(".lanes"), { lanes } = data;
  const PIPE_HUES = { MTE2: 208, MTE1: 190, MTE3: 28, VEC: 145, CUBE: 275, FIXP: 320, SCALAR: 50 };
  const laneHeight = lanes.length > 40 ? 12 : 16, left = lanes.some((lane) => lane.core.includes(".")) ? 170 : 116;
  let low = Infinity, high = 0;
  for (const lane of lanes) {
    let at = 0;
    lane.starts = lane.steps.map((step) => (at += step));
    lane.starts.forEach((start, span) => {
      low = Math.min(low, start);
      high = Math.max(high, start + lane.lengths[span]);
    });
  }
  holder.querySelector("small").textContent =
    (data.is_timed ? "in the simulator's ticks" : "instructions in order on each core; the emulator has no time") +
    (data.merged ? "; neighbours are merged" : "") +
    (data.cores_left_out ? `; ${figure(data.cores_left_out)} more cores are not shown` : "");
  let from = low, to = high;
  const room = () => canvas.clientWidth - left;
  const tickAt = (x) => from + ((x - left) / room()) * (to - from);

  function drawAxis(scale) {
    const [pen, width] = prepare(holder.querySelector(".axis"), 18);
    const least = Math.max(90 / scale, 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) {
      const x = left + (tick - from) * scale;
      if (x < width - 40) write(pen, figure(tick), x + 4, 9);
      pen.fillRect(x, 4, 1, 14);
    }
  }

  function draw() {
    const [pen, width] = prepare(canvas, lanes.length * laneHeight), scale = room() / (to - from);
    const wait = theme("wait");
    lanes.forEach((lane, row) => {
      const top = row * laneHeight, work = `hsl(${PIPE_HUES[lane.pipe] ?? 170} 58% 42%)`;
      if (lane.core !== lanes[row - 1]?.core) {
        write(pen, lane.core, 0, top + laneHeight / 2 + 1, "left", "ink");
        pen.fillStyle = theme("rule");
        pen.fillRect(0, top, width, 1);
      }
      write(pen, lane.pipe, left - 6, top + laneHeight / 2 + 1, "right");
      let painted = 0, reached = 0, worked = 0, wasWait = null;
      lane.starts.forEach((issued, span) => {
        const end = issued + lane.lengths[span], label = lane.labels[span], isWait = data.waits[label];
        // An instruction that queues behind others would hide them, so its bar starts where theirs end.
        // Work still shows over a wait.
        const start = data.merged ? issued : Math.max(issued, isWait ? reached : worked);
        if (end < start) return;
        [reached, worked] = [Math.max(reached, end), isWait ? worked : end];
        if (isWait !== wasWait) [painted, wasWait] = [0, isWait];
        const x = Math.floor(Math.max(left + (start - from) * scale, left));
        const stop = Math.ceil(Math.min(left + (end - from) * scale, width));
        if (end <= from || start >= to || stop <= painted) return;
        const length = Math.max(stop - x - (stop - x > 4), 1), inset = isWait && length < 60 ? laneHeight / 3 : 1.5;
        pen.fillStyle = isWait ? wait : work;
        pen.fillRect(x, top + inset + 0.5, length, laneHeight - 2 * inset);
        painted = x + length;
        const name = data.labels[label].split(" at ")[0];
        if (length > 7 * name.length + 6) write(pen, name, x + 3, top + laneHeight / 2 + 1, "left", isWait ? "ink" : "card");
      });
    });
    drawAxis(scale);
    holder.dataset.view = `${Math.round(from)}-${Math.round(to)}`;
  }

  function show(start, length) {
    from = clamp(start, low, high - length);
    to = from + length;
    draw();
  }

  function zoom(factor, about = (from + to) / 2) {
    const length = Math.min(Math.max((to - from) * factor, 4), high - low);
    show(about - ((about - from) / (to - from)) * length, length);
  }

  holder.querySelectorAll("button").forEach((button) => (button.onclick = () => zoom(Number(button.dataset.zoom))));
  canvas.ondblclick = (event) => zoom(0.25, tickAt(event.offsetX));
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY, -50, 50) / 100), tickAt(event.offsetX));
  }, { passive: false });
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (event.buttons) show(from - (event.movementX / room()) * (to - from), to - from);
  };
  onHover(canvas, (x, y) => {
    const lane = lanes[Math.floor(y / laneHeight)], tick = tickAt(x), slack = (to - from) / room();
    const span = lane?.starts.findIndex((start, n) => start - slack <= tick && tick < start + lane.lengths[n] + slack);
    if (x < left || !(span >= 0)) return null;
    const others = lane.counts[span] > 1 ? ` and ${figure(lane.counts[span] - 1)} more` : "";
    const when = data.is_timed
      ? `tick ${figure(lane.starts[span])}, for ${figure(lane.lengths[span])}` : `instruction ${figure(lane.starts[span])}`;
    return `${data.labels[lane.labels[span]]}${others}\n${lane.core} ${lane.pipe}, ${when}`;
  });
  return draw;
}

async function reveal(details) {
  for (const holder of details.querySelectorAll("[data-packed]")) {
    const { packed, chart } = holder.dataset;
    if (!packed) continue;
    delete holder.dataset.packed;
    const draw = { errors, timeline }[chart](holder, await unpack(packed));
    // The width is 0 while the case is closed or filtered out.
    const redraw = () => holder.clientWidth && draw();
    new ResizeObserver(redraw).observe(holder);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
    redraw();
    holder.dataset.drawn = "";
  }
}

for (const details of document.querySelectorAll("details")) {
  details.ontoggle = () => details.open && reveal(details);
  details.ontoggle();
}
document.getElementById("filter").oninput = (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const entry of document.querySelectorAll(".case")) {
    entry.hidden = !entry.querySelector(".title").textContent.toLowerCase().includes(wanted);
  }
};
