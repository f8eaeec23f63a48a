// Cases are numbers, worst first: data.type.values[data.type.of[n]] is the type of case n. Only one
// page of them is ever in the document, and text enters it only as text nodes. Every figure comes
// from summary.py: this script only chooses among them, and adds up what the filters let through.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const valueOf = (column, n) => data[column].values[data[column].of[n]];
const filters = byId("filters").elements;
const count = new Intl.NumberFormat("en").format;

// Worst first.
const SIGNS = { crash: "✕", timeout: "✕", mismatch: "✕", known: "!", within: "≈", exact: "=", unsupported: "–" };
const VERDICTS = Object.keys(SIGNS);
const [KNOWN, FAILED] = [VERDICTS.indexOf("known"), "failed"];
const ranks = data.verdict.values.map((verdict) => VERDICTS.indexOf(verdict));
const rankOf = (n) => ranks[data.verdict.of[n]];
const isFailed = (n) => rankOf(n) < KNOWN;
const kernelOf = (n) => data.op.of[n] * data.type.values.length + data.type.of[n];
const kernelName = (n) => `${valueOf("op", n)}/${valueOf("type", n)}`;
const everyCase = Array.from(data.id.of.keys());
const lowerIds = data.id.values.map((id) => id.toLowerCase());
const isChosen = (target) => ["", data.target.values[target]].includes(filters.target.value);
const PAGE_LENGTH = 25;
const CHOICES = ["target", "op", "type", "verdict"];
const FIELDS = [...CHOICES, "search"];
let shown = [];
let kernels = []; // the shown cases of each
let pageStart = 0;
// Asking between two changes of the document would lay it out twice.
const measure = () => ({ grid: byId("grid").clientWidth, plot: byId("histogram").clientWidth });
let widths = measure();

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const nothing = (words) => html("p", { class: "muted" }, words);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// The filters

const addressOfFilters = () => {
  const url = new URL(location);
  for (const name of FIELDS) url.searchParams.delete(name);
  for (const name of FIELDS) if (filters[name].value) url.searchParams.set(name, filters[name].value);
  return url;
};

// A word that is being typed is one step of the history.
function changeFilters(event) {
  const isTyping = event?.target === filters.search;
  applyFilters();
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", addressOfFilters());
}

function followAddress(event) {
  const wanted = new URLSearchParams(location.search);
  if (event && FIELDS.every((name) => filters[name].value === (wanted.get(name) ?? ""))) return;
  for (const name of FIELDS) {
    const value = (filters[name].value = wanted.get(name) ?? "");
    if (filters[name].value !== value) filters[name].add?.(new Option(value, value, false, true));
  }
  applyFilters();
}

function applyFilters() {
  shown = everyCase;
  for (const column of CHOICES) {
    const choice = filters[column].value;
    const [{ of }, wanted] = [data[column], data[column].values.indexOf(choice)];
    if (choice) shown = shown.filter(column === "verdict" && choice === FAILED ? isFailed : (n) => of[n] === wanted);
  }
  // The kernel op/type has the ids that start with op-type.
  const words = filters.search.value.trim().toLowerCase();
  const isKernel = data.op.values.some((op) => words.startsWith(`${op}/`));
  const part = words.replace("/", "-");
  const matches = lowerIds.map((id) => (isKernel ? id.startsWith(part) : id.includes(part)));
  if (words) shown = shown.filter((n) => matches[data.id.of[n]]);
  kernels = [...groupBy(shown, kernelOf)].sort(([a], [b]) => a - b).map(([, cases]) => cases);
  byId("case-count").value = `${count(shown.length)} of ${count(everyCase.length)} cases`;
  drawAgreement();
  for (const row of document.querySelectorAll("tr[data-target]")) {
    row.hidden = !isChosen(row.dataset.target);
  }
  showFindings();
  drawGrid();
  drawHistogram();
  drawClosest();
  showPage(0);
}

const cards = Array.from(document.querySelectorAll(".finding"), (card) => {
  const [kernel, extent] = [".kernel", ".extent"].map((part) => card.querySelector(part));
  const own = [...card.querySelectorAll(".evidence, .command")];
  const filtered = card.appendChild(html("div", { class: "filtered" }));
  return { card, kernel, extent, own, filtered, name: kernel.textContent, whole: extent.textContent };
});

function showFindings() {
  const present = groupBy(shown.filter((n) => rankOf(n) <= KNOWN), (n) => valueOf("finding", n));
  cards.forEach((parts, number) => {
    parts.card.hidden = !present.has(number);
    if (present.has(number)) fitCard(parts, present.get(number));
  });
  if (present.size === 1) cards[[...present.keys()][0]].card.open = true;
  byId("finding-count")?.replaceChildren(`${present.size} of ${cards.length} shown`);
}

// A card's evidence is of its smallest case. If the filters hide that one, another stands in.
function fitCard({ kernel, extent, own, filtered, name, whole }, cases) {
  const n = cases.reduce((a, b) => (valueOf("turn", b) < valueOf("turn", a) ? b : a));
  const isOwn = valueOf("turn", n) === 0;
  const targets = [...new Set(cases.map((one) => valueOf("target", one)))].join(", ");
  for (const part of own) part.hidden = !isOwn;
  kernel.textContent = isOwn ? name : kernelName(n);
  extent.textContent = isOwn ? whole : `on ${targets} · ${count(cases.length)} of this finding's cases`;
  filtered.replaceChildren(...(isOwn ? [] : [
    html("p", {}, `${valueOf("id", n)} on ${valueOf("target", n)}: ${valueOf("note", n)}`),
    rerunOf(n),
    nothing(`Clear the filters for the whole finding and its bundle: ${name} ${whole}`),
  ]));
}

// The grid: kernels run from left to right, in as many bands as the window needs.

const CELL_WIDTH = 22;
const LETTER_WIDTH = 8;

function drawGrid() {
  const targets = [...data.target.values.keys()].filter(isChosen);
  const nameWidth = LETTER_WIDTH * Math.max(...targets.map((t) => data.target.values[t].length));
  const room = Math.max(widths.grid - nameWidth - 48, 8 * CELL_WIDTH);
  const bands = [];
  let used = Infinity;
  for (const ofOp of groupBy(kernels, ([n]) => data.op.of[n]).values()) {
    while (ofOp.length) {
      const group = ofOp.splice(0, Math.floor((room - 8) / CELL_WIDTH));
      const width = 8 + Math.max(group.length * CELL_WIDTH, valueOf("op", group[0][0]).length * LETTER_WIDTH);
      if (used + width > room) {
        bands.push([]);
        used = 0;
      }
      bands.at(-1).push(group);
      used += width;
    }
  }
  const tables = bands.map((groups) => gridBand(groups, targets));
  byId("grid").replaceChildren(...(tables.length ? tables : [nothing("No case matches.")]));
  byId("grid").querySelector("button")?.setAttribute("tabindex", 0);
}

function gridBand(groups, targets) {
  // The last, empty column of a group takes up the room that a long name needs.
  const columns = (make) =>
    groups.flatMap((group) => [...group.map((cases, i) => make(cases, i ? "" : "first")), html("td", {})]);
  const ops = groups.map((group) =>
    html("th", { class: "first", colspan: group.length + 1 }, html("span", {}, valueOf("op", group[0][0]))));
  const types = columns(([n], place) =>
    html("th", { class: place, scope: "col", width: 20 }, html("span", {}, valueOf("type", n))));
  const byTarget = new Map(groups.flat().map((cases) => [cases, groupBy(cases, (n) => data.target.of[n])]));
  const rows = targets.map((target) =>
    html("tr", {}, html("th", { scope: "row" }, data.target.values[target]), ...columns((cases, place) =>
      html("td", { class: place }, gridCell(byTarget.get(cases).get(target))))));
  const head = [["ops", ops], ["types", types]].map(([name, cells]) =>
    html("tr", { class: name }, html("td", {}), ...cells));
  const table = html("table", {}, html("thead", {}, ...head), html("tbody", {}, ...rows));
  return html("div", { class: "band scroll", style: `--rows: ${rows.length}` }, table);
}

function gridCell(cases) {
  if (!cases) return "";
  const byRank = [...groupBy(cases, rankOf)].sort(([a], [b]) => a - b);
  const [worst] = byRank[0][1];
  const verdict = valueOf("verdict", worst);
  const tally = byRank.map(([rank, some]) => `${count(some.length)} ${VERDICTS[rank]}`);
  const label = `${kernelName(worst)} on ${valueOf("target", worst)}: ${tally.join(", ")}`;
  const attributes = { type: "button", class: `cell ${verdict}`, tabindex: -1, title: label, "aria-label": label };
  const cell = html("button", attributes, SIGNS[verdict]);
  cell.addEventListener("click", () => {
    for (const column of ["target", "op", "type"]) filters[column].value = valueOf(column, worst);
    changeFilters();
    byId("cases").scrollIntoView();
    byId("cases-heading").focus();
  });
  return cell;
}

function moveInGrid(event) {
  const cellsOf = (node) => [...node.querySelectorAll("button")];
  const here = event.target;
  if (!here.matches("button") || event.altKey) return;
  const cells = cellsOf(byId("grid"));
  const rows = [...byId("grid").querySelectorAll("tbody tr")].filter((row) => cellsOf(row).length);
  const row = here.closest("tr");
  const distance = (cell) => Math.abs(cell.parentElement.offsetLeft - here.parentElement.offsetLeft);
  const nearestIn = (other) => other && cellsOf(other).sort((a, b) => distance(a) - distance(b))[0];
  const move = {
    ArrowLeft: () => cells[cells.indexOf(here) - 1],
    ArrowRight: () => cells[cells.indexOf(here) + 1],
    ArrowUp: () => nearestIn(rows[rows.indexOf(row) - 1]),
    ArrowDown: () => nearestIn(rows[rows.indexOf(row) + 1]),
    Home: () => cellsOf(row)[0],
    End: () => cellsOf(row).at(-1),
  }[event.key];
  if (!move) return;
  event.preventDefault();
  const there = move() ?? here;
  here.tabIndex = -1;
  there.tabIndex = 0;
  there.focus();
}

// The plots

const LOWEST = -4; // power of ten; smaller shares join its bin, and those above 1 the last
const BINS_PER_DECADE = 4;
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
const percent = (share) => `${Number((100 * share).toPrecision(2))} %`; // on an axis
const bar = (kind, x, y, width, height, title) =>
  svg("rect", { class: kind, x, y, width, height, rx: 2 }, svg("title", {}, title));

function drawHistogram() {
  const inside = -LOWEST * BINS_PER_DECADE;
  const binOf = (share) =>
    share > 1 ? inside + 1 : share > 0 ? Math.max(Math.ceil((Math.log10(share) - LOWEST) * BINS_PER_DECADE), 1) : 0;
  const tally = new Uint32Array(data.share.values.length);
  for (const n of shown) tally[data.share.of[n]]++;
  const bins = Array(inside + 2).fill(0);
  data.share.values.forEach(([share], index) => share !== null && (bins[binOf(share)] += tally[index]));
  const [measured, over] = [bins.reduce((a, b) => a + b), bins.at(-1)];
  const label = `${count(measured)} cases have a share; ${count(over)} are over the bound.`;
  byId("plotted").replaceChildren(label);
  if (!measured) return byId("histogram").replaceChildren(nothing("No case with a bound matches."));

  const [width, step, floor] = [widths.plot, (widths.plot - 96) / (inside + 2), 195];
  const left = (bin) => 48 + bin * step + (bin > 0) * 14 + (bin > inside) * 30;
  const decades = Math.max(Math.ceil(Math.log10(Math.max(...bins))), 1);
  const top = (cases) => floor - 10 - (170 * Math.log10(cases)) / decades;
  const marks = [text(left(0) + step / 2, 210, "middle", "0"), text(left(inside + 1) + step / 2, 210, "middle", "over")];
  for (let power = 0; power <= decades; power++) {
    const y = top(10 ** power);
    marks.push(line("rule", 46, y, width, y), text(42, y + 4, "end", count(10 ** power)));
  }
  for (let power = LOWEST + 1; power <= 0; power++) {
    marks.push(text(left((power - LOWEST) * BINS_PER_DECADE) + step, 210, "middle", percent(10 ** power)));
  }
  for (const [bin, length] of [...bins.entries()].filter(([, length]) => length)) {
    const upTo = percent(10 ** (LOWEST + bin / BINS_PER_DECADE));
    const range = bin > inside ? "over the bound" : bin ? `up to ${upTo}` : "with no error";
    const kind = bin > inside ? "over" : "bar";
    marks.push(bar(kind, left(bin), top(length), step - 2, floor - top(length), `${count(length)} ${range}`));
  }
  const bound = left(inside) + step;
  marks.push(line("bound", bound, 8, bound, floor), text(width / 2, 227, "middle", "share of the bound; both axes are logarithmic"));
  byId("histogram").replaceChildren(svg("svg", { viewBox: `0 0 ${width} 230`, role: "img", "aria-label": label }, ...marks));
}

const failingCases = everyCase.filter((n) => rankOf(n) <= KNOWN);

function drawClosest() {
  const failing = new Set(failingCases.filter((n) => isChosen(data.target.of[n])).map(kernelOf));
  const firstPassing = kernels.filter(([n]) => !failing.has(kernelOf(n))).flatMap((cases) => cases.find((n) => rankOf(n) > KNOWN) ?? []);
  const worst = firstPassing.filter((n) => valueOf("share", n)[0] > 0).sort((a, b) => a - b).slice(0, 10);
  const rows = worst.map((n) =>
    html("tr", { title: `${valueOf("id", n)} on ${valueOf("target", n)}` },
      html("th", { scope: "row" }, kernelName(n)),
      html("td", { class: "track", style: `--share: ${100 * valueOf("share", n)[0]}%` }),
      html("td", { class: "number" }, valueOf("share", n)[1])));
  byId("closest").replaceChildren(...(rows.length ? rows : [html("caption", { class: "muted" }, "No passing kernel with an error matches.")]));
}

// Bit-exactness. An agreement is [identical, compared].

const bitsByKernel = new Map(data.bits);
let drawnKernels;

function drawAgreement() {
  const names = kernels.map(([n]) => kernelName(n));
  if (drawnKernels === names.join()) return;
  drawnKernels = names.join();
  const chosen = names.flatMap((name) => bitsByKernel.get(name) ?? []);
  const total = (pick) => [0, 1].map((side) => chosen.reduce((sum, kernel) => sum + pick(kernel)[side], 0));
  const cell = ([same, all]) => {
    if (!all) return html("td", { class: "muted" }, "-");
    const share = Math.floor((1000 * same) / all) / 1000;
    const look = { class: same === all ? "good" : data.promise ? "differs" : "bad", style: `--share: ${share ** 2}` };
    return html("td", look, `${same === all ? "all" : `${(100 * share).toFixed(1)} %`} same`, html("small", {}, `${count(same)}/${count(all)}`));
  };
  const targets = data.target.values;
  byId("pairs")?.replaceChildren(...targets.map((name, a) =>
    html("tr", { "data-target": a }, html("th", { scope: "row" }, name),
      ...targets.map((_, b) => a === b ? html("td", { class: "muted" }, "·") : cell(total(({ group, pairs }) => pairs[group[a]][group[b]]))),
      ...(data.hasPortable ? [cell(total(({ portable }) => portable[a]))] : []))));
  const everywhere = total(({ everywhere }) => everywhere);
  const figure = everywhere[1] ? `: ${everywhere.map(count).join("/")} outputs are identical on all targets${data.promise}` : "";
  byId("bits-of").replaceChildren(`In all cases of ${names.length === 1 ? names[0] : `${count(names.length)} kernels`}${figure}.`);
}

// The list of cases

function showPage(start) {
  if (start < 0 || (start && start >= shown.length)) return;
  pageStart = start;
  const page = shown.slice(start, start + PAGE_LENGTH);
  byId("rows").replaceChildren(...page.map(caseRow));
  byId("range").replaceChildren(page.length ? `${count(start + 1)} to ${count(start + page.length)}, worst first` : "");
  byId("previous").setAttribute("aria-disabled", start === 0);
  byId("next").setAttribute("aria-disabled", start + PAGE_LENGTH >= shown.length);
}

function rerunOf(n) {
  const rerun = `${data.rerun[data.target.of[n]]} '${valueOf("id", n).replaceAll("'", `'"'"'`)}'`;
  return html("div", { class: "command" }, html("code", {}, rerun), html("button", { class: "copy", type: "button" }, "Copy"));
}

function caseRow(n) {
  const [verdict, id, command] = [valueOf("verdict", n), valueOf("id", n), rerunOf(n)];
  return html("tr", {},
    html("td", {}, html("span", { class: `badge ${verdict}` }, `${SIGNS[verdict]} ${verdict}`)),
    html("td", {}, valueOf("target", n)),
    html("td", {}, html("details", {}, html("summary", {}, html("code", {}, id)), command), html("small", {}, valueOf("note", n))),
    html("td", { class: "number", title: "share of bound" }, valueOf("share", n)[1]),
    html("td", { class: "number", title: "ULP" }, valueOf("ulps", n)));
}

// Start

filters.verdict.append(html("option", { value: FAILED }, "any failure"));
for (const column of CHOICES) filters[column].append(...data[column].values.map((name) => new Option(name, name)));
addEventListener("popstate", followAddress);
byId("filters").addEventListener("input", changeFilters);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  byId("filters").reset();
  changeFilters();
});
byId("grid").addEventListener("keydown", moveInGrid);
byId("previous").addEventListener("click", () => showPage(pageStart - PAGE_LENGTH));
byId("next").addEventListener("click", () => showPage(pageStart + PAGE_LENGTH));
addEventListener("resize", () => {
  if (widths.grid === measure().grid) return;
  widths = measure();
  drawGrid();
  drawHistogram();
});
followAddress();
