"use strict";
// Draws the charts of a case when it is opened. error_map.py and timeline.py describe their data.
const NOT_FINITE = 33, WRONG = 64, UNWRITTEN = 255, NO_RETIRE = -1, NO_ISSUE = -2;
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

// A tap counts as pointing. The tooltip stays inside the window, and off the point that it is about.
function onHover(canvas, describe, leave = () => {}) {
  canvas.onmouseleave = () => ((tip.hidden = true), leave());
  canvas.onmousemove = canvas.onclick = ({ clientX, clientY }) => {
    const box = canvas.getBoundingClientRect(), { clientWidth, clientHeight } = document.documentElement;
    tip.textContent = describe(clientX - box.left, clientY - box.top) ?? "";
    tip.hidden = !tip.textContent;
    const below = clientY + 16, fits = below + tip.offsetHeight <= clientHeight;
    tip.style.left = `${clamp(clientX + 12, 8, clientWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${fits ? below : Math.max(clientY - 12 - tip.offsetHeight, 0)}px`;
  };
}
addEventListener("scroll", () => (tip.hidden = true), true);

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
  const rows = Math.ceil(map.elements / map.width), height = clamp(rows * 24, 48, 200), left = 52, RING = 7;
  const [pen, width] = prepare(canvas, height + 2 * RING), room = width - left - RING;
  // Both take fractions of the tensor's extent.
  const x = (part) => Math.round(left + Math.min(part, 1) * room), y = (part) => Math.round(RING + Math.min(part, 1) * height);
  const fill = (column, row, across, down) =>
    pen.fillRect(x(column * across), y(row * down), x((column + 1) * across) - x(column * across), y((row + 1) * down) - y(row * down));
  const across = map.cell_columns / map.width, down = map.cell_rows / rows;
  const colours = Array.from({ length: 256 }, (_, level) => levelColour(level));
  map.cells.forEach((level, cell) => {
    pen.fillStyle = colours[level];
    if (map.tips[cell]) fill(cell % map.columns, Math.floor(cell / map.columns), across, down);
  });

  const edges = [], stepX = 1 / map.shares[0].length, stepY = 1 / map.shares.length;
  map.shares.forEach((points, row) => points.forEach((core, column) => {
    const atX = x(column * stepX), atY = y(row * stepY);
    if (row && core !== map.shares[row - 1][column]) edges.push([atX, atY, x((column + 1) * stepX) - atX, 1]);
    if (column && core !== points[column - 1]) edges.push([atX, atY, 1, y((row + 1) * stepY) - atY]);
  }));
  // Where cores take turns every few cells, their boundaries would hide the errors.
  const covered = edges.reduce((sum, edge) => sum + edge[2] * edge[3], 0) / (width * height);
  pen.fillStyle = theme("ink");
  pen.globalAlpha = covered > 0.1 ? 0.15 : 0.55;
  edges.forEach((edge) => pen.fillRect(...edge));
  pen.globalAlpha = 1;
  let labelled = -Infinity;
  for (const { text, top, bottom } of map.labels) {
    const middle = y((top + bottom) / 2);
    if (middle < labelled + 12) continue;
    write(pen, text, left - 8, (labelled = middle) + 1, "right");
    pen.fillRect(left - 5, middle, 4, 1);
  }

  const marks = map.marks.map(([cell, index]) => (
    { cell, x: x(((index % map.width) + 0.5) / map.width), y: y((Math.floor(index / map.width) + 0.5) / rows) }
  ));
  pen.lineWidth = 2;
  for (const mark of Math.min(across * room, down * height) < 2 * RING ? marks : []) {
    pen.strokeStyle = theme("failed");
    pen.beginPath();
    pen.arc(mark.x, mark.y, RING - 1, 0, 2 * Math.PI);
    pen.stroke();
  }

  function cellAt(atX, atY) {
    const partX = (atX - left) / room, partY = (atY - RING) / height;
    const isInside = partX >= 0 && partX < 1 && partY >= 0 && partY < 1;
    return isInside ? Math.floor(partY / down) * map.columns + Math.floor(partX / across) : -1;
  }

  // Bad cells are small, so each also stands for the pixel above and below it, and for all of its ring.
  onHover(canvas, (atX, atY) => {
    const ringed = marks.filter((mark) => Math.hypot(mark.x - atX, mark.y - atY) <= RING).map((mark) => mark.cell);
    const near = [...[0, 1.5, -1.5].map((step) => cellAt(atX, atY + step)), ...ringed];
    return map.tips[near.find((cell) => map.cells[cell] >= WRONG) ?? near[0]];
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

// The bar at a tick, or else the nearer neighbour if that is within `slack`.
function barAt(lane, tick, slack) {
  const before = lane.starts.findLastIndex((start) => start <= tick);
  const past = before < 0 ? Infinity : tick - lane.starts[before] - lane.lengths[before];
  const ahead = (lane.starts[before + 1] ?? Infinity) - tick;
  if (Math.min(past, ahead) <= slack) return past <= ahead ? before : before + 1;
}

function describeBar(data, lane, bar) {
  const issue = lane.starts[bar] - lane.leads[bar], cycles = lane.cycles[bar], length = lane.lengths[bar];
  const when = !data.is_timed ? `instruction ${figure(issue)}`
    : data.estimate ? `estimated cycles ${figure(issue)} to ${figure(issue + cycles)}`
    : cycles === NO_RETIRE ? `issued at tick ${figure(issue)}, with no retire line`
    : cycles === NO_ISSUE ? `retired at tick ${figure(issue)}, with no issue line`
    : `ticks ${figure(issue)} to ${figure(issue + cycles)}: ${figure(cycles)} cycle${cycles === 1 ? "" : "s"}`;
  const lines = [data.labels[lane.labels[bar]], `${lane.core} ${lane.pipe}, ${when}`];
  const part = data.merged ? "only some" : figure(length);
  if (length < cycles) lines.push(`This bar is ${part} of them. In the rest, it overlaps other instructions of this pipe.`);
  if (lane.others[bar]) lines.push(`${figure(lane.others[bar])} other ${lane.others[bar] > 1 ? "instructions end" : "instruction ends"} within this bar.`);
  return lines.join("\n");
}

function timeline(holder, data) {
  const canvas = holder.querySelector(".lanes"), { lanes } = data;
  const PIPE_HUES = { MTE2: 208, MTE1: 190, MTE3: 28, VEC: 145, CUBE: 275, FIXP: 320, SCALAR: 50 };
  const laneHeight = lanes.length > 40 ? 12 : 16, extent = holder.querySelector(".extent");
  const hasUnits = lanes.some((lane) => lane.core.includes("."));
  let left;
  let low = Infinity, high = 0;
  for (const lane of lanes) {
    let end = 0;
    lane.starts = lane.gaps.map((gap, bar) => (end += gap + lane.lengths[bar]) - lane.lengths[bar]);
    [low, high] = [Math.min(low, lane.starts[0]), Math.max(high, end)];
    lane.stop = data.stops.find((stop) => stop.core === lane.core && (stop.pipe ?? lane.pipe) === lane.pipe);
  }
  // A stop at the very end needs room to be seen.
  high = Math.max(high, ...data.stops.map((stop) => stop.at + Math.ceil((high - low) / 6)));
  holder.querySelector("small").textContent =
    (data.estimate || (data.is_timed ? "in the simulator's ticks" : "instructions in order on each core, not in time")) +
    (data.merged ? "; neighbours are merged" : "") +
    (data.cores_left_out ? `; ${figure(data.cores_left_out)} more cores are not shown` : "");
  let from = low, to = high;
  const room = () => canvas.clientWidth - left;
  const tickAt = (x) => from + ((x - left) / room()) * (to - from);

  function drawAxis(scale) {
    const [pen, width] = prepare(holder.querySelector(".axis"), 18);
    const least = Math.max(60 / scale, 1), power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) {
      const x = left + (tick - from) * scale;
      if (x < width - 40) write(pen, figure(tick), x + 4, 9);
      pen.fillRect(x, 4, 1, 14);
    }
  }

  function draw() {
    // On a narrow screen "core0.veccore1" becomes "0 vec1", to leave room for the bars.
    const isShort = hasUnits && canvas.clientWidth < 600;
    left = hasUnits && !isShort ? 170 : 120;
    const [pen, width] = prepare(canvas, lanes.length * laneHeight), scale = room() / (to - from);
    const wait = theme("wait");
    lanes.forEach((lane, row) => {
      const top = row * laneHeight, work = `hsl(${PIPE_HUES[lane.pipe] ?? 170} 58% 42%)`;
      if (lane.core !== lanes[row - 1]?.core) {
        write(pen, isShort ? lane.core.replaceAll("core", "").replace(".", " ") : lane.core, 0, top + laneHeight / 2 + 1, "left", "ink");
        pen.fillStyle = theme("rule");
        pen.fillRect(0, top, width, 1);
      }
      write(pen, lane.pipe, left - 6, top + laneHeight / 2 + 1, "right");
      const xOf = (tick) => clamp(left + (tick - from) * scale, left, width);
      // Where many bars share a pixel, work shows over waits.
      for (const isWait of [true, false]) {
        let painted = 0;
        lane.starts.forEach((start, bar) => {
          const end = start + lane.lengths[bar], label = lane.labels[bar];
          const x = Math.floor(xOf(start)), stop = Math.ceil(xOf(end));
          if (data.waits[label] !== isWait || end <= from || start >= to || stop <= painted) return;
          const length = Math.max(stop - x - 2 * (stop - x > 5), 1), inset = isWait && length < 60 ? laneHeight / 3 : 1.5;
          pen.fillStyle = isWait ? wait : work;
          pen.fillRect(x, top + inset + 0.5, length, laneHeight - 2 * inset);
          painted = x + length;
          const name = data.labels[label].split(" at ")[0];
          if (length > 7 * name.length + 6) write(pen, name, x + 3, top + laneHeight / 2 + 1, "left", isWait ? "ink" : "card");
        });
      }
      if (lane.stop) {
        const x = xOf(lane.stop.at);
        pen.fillStyle = theme("mark");
        pen.fillRect(x, top + (lane.stop !== lanes[row - 1]?.stop), width - x, laneHeight);
        pen.fillStyle = theme("failed");
        pen.fillRect(x, top, 2, laneHeight);
        if (lane.stop !== lanes[row - 1]?.stop) write(pen, lane.stop.caption, x + 5, top + laneHeight / 2 + 1, "left", "failed");
      }
    });
    extent.hidden = true;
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
    const row = Math.floor(y / laneHeight), lane = lanes[row], tick = tickAt(x), scale = room() / (to - from);
    extent.hidden = true;
    if (x < left || !lane) return null;
    if (tick >= lane.stop?.at) return lane.stop.tip;
    const bar = barAt(lane, tick, 2 / scale);
    if (bar === undefined) return null;
    // The outline shows the whole instruction, of which the bar may be a part.
    const issue = lane.starts[bar] - lane.leads[bar];
    const [first, last] = [issue, issue + Math.max(lane.cycles[bar], 1)].map((at) => clamp((at - from) * scale, 0, room()));
    const box = { left: left + first, top: row * laneHeight, width: last - first, height: laneHeight };
    for (const side in box) extent.style[side] = `${box[side]}px`;
    extent.hidden = false;
    return describeBar(data, lane, bar);
  }, () => (extent.hidden = true));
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

const filter = document.getElementById("filter"), cases = [...document.querySelectorAll(".case")];

// A word is looked for anywhere in a case's line. With * or ? it is a pattern for the name, as in --case.
function fits(entry, word) {
  if (!/[*?]/.test(word)) return entry.querySelector(".title").textContent.toLowerCase().includes(word);
  const pattern = word.replace(/[^\w*?]/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`).replaceAll("?", ".").replace(/\*+/g, ".*");
  return new RegExp(`(^|_)${pattern}$`, "iu").test(entry.querySelector(".title b").textContent);
}

// Commas divide alternatives, and all the words of one must fit.
function applyFilter() {
  const choices = filter.value.toLowerCase().split(/[,\uff0c]/).map((choice) => choice.match(/\S+/g)).filter(Boolean);
  for (const entry of cases) {
    entry.hidden = choices.length > 0 && !choices.some((words) => words.every((word) => fits(entry, word)));
  }
  const message = document.getElementById("no-match");
  message.hidden = !choices.length || cases.some((entry) => !entry.hidden);
  message.firstElementChild.textContent = filter.value;
}
filter.oninput = applyFilter;

function openLinked() {
  const entry = document.querySelector(".case:target");
  if (!entry) return;
  if (entry.hidden) (filter.value = ""), applyFilter();
  entry.open = true;
  entry.scrollIntoView();
}
addEventListener("hashchange", openLinked);
addEventListener("load", openLinked);
