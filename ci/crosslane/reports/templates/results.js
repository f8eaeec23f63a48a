// Cases are numbers: data.type.values[data.type.of[n]] is the type of case n. Only one page of
// them is ever in the document, and text enters it only as text nodes.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const reader = ({ values, of }) => (n) => values[of[n]];
const valueOf = (column, n) => reader(data[column])(n);
const shareOf = reader(data.share);
const filters = byId("filters").elements;
const count = new Intl.NumberFormat("en").format;
const figure = (number) => (number < 1e5 ? `${number}` : number.toExponential(1).replace("+", ""));
const percent = (share) => (share < 10 ? `${Number((100 * share).toPrecision(2))} %` : `${figure(share)} ×`);

// Worst first.
const SIGNS = { crash: "✕", timeout: "✕", mismatch: "✕", known: "!", within: "≈", exact: "=", unsupported: "–" };
const VERDICTS = Object.keys(SIGNS);
const FAILED = "failed";
const ranks = data.verdict.values.map((verdict) => VERDICTS.indexOf(verdict));
const rankOf = (n) => ranks[data.verdict.of[n]];
const isFailed = (n) => rankOf(n) < VERDICTS.indexOf("known");
const kernelOf = (n) => data.op.of[n] * data.type.values.length + data.type.of[n];
const kernelName = (n) => `${valueOf("op", n)}/${valueOf("type", n)}`;
const everyCase = Array.from(data.id.of.keys());
const byRank = groupBy(everyCase, rankOf);
const worstFirst = [].concat(...VERDICTS.map((_, rank) => byRank.get(rank) ?? []));
const lowerIds = data.id.values.map((id) => id.toLowerCase());
const PAGE_LENGTH = 25;
let shown = [];
let pageStart = 0;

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

function applyFilters() {
  let cases = worstFirst;
  for (const column of ["target", "op", "type", "verdict"]) {
    const choice = filters[column].value;
    const [{ of }, wanted] = [data[column], Number(choice)];
    if (choice) cases = cases.filter(choice === FAILED ? isFailed : (n) => of[n] === wanted);
  }
  const words = filters.search.value.trim().toLowerCase();
  const matches = lowerIds.map((id) => id.includes(words));
  shown = words ? cases.filter((n) => matches[data.id.of[n]]) : cases;
  byId("case-count").value = `${count(shown.length)} of ${count(everyCase.length)} cases`;
  for (const row of document.querySelectorAll("tr[data-target]")) {
    row.hidden = !["", row.dataset.target].includes(filters.target.value);
  }
  showFindings();
  drawGrid();
  drawHistogram();
  drawClosest();
  showPage(0);
}

function showFindings() {
  const cards = document.querySelectorAll(".finding");
  const present = new Set(shown.map(reader(data.finding)));
  present.delete(null);
  cards.forEach((card, number) => (card.hidden = !present.has(number)));
  if (present.size === 1) cards[[...present][0]].open = true;
  byId("finding-count")?.replaceChildren(`${present.size} of ${cards.length} shown`);
}

// The grid: kernels run from left to right, in as many bands as the window needs.

const CELL_WIDTH = 22;
const LETTER_WIDTH = 7.2;

function drawGrid() {
  const targets = [...data.target.values.keys()].filter((t) => ["", `${t}`].includes(filters.target.value));
  const kernels = [...groupBy(shown, kernelOf)].sort(([a], [b]) => a - b).map(([, cases]) => cases);
  const nameWidth = LETTER_WIDTH * Math.max(...targets.map((t) => data.target.values[t].length));
  const room = Math.max(byId("grid").clientWidth - nameWidth - 48, 8 * CELL_WIDTH);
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
  const [worst] = cases;
  const verdict = valueOf("verdict", worst);
  const tally = [...groupBy(cases, rankOf)].map(([rank, some]) => `${count(some.length)} ${VERDICTS[rank]}`);
  const label = `${kernelName(worst)} on ${valueOf("target", worst)}: ${tally.join(", ")}`;
  const attributes = { type: "button", class: `cell ${verdict}`, tabindex: -1, title: label, "aria-label": label };
  const cell = html("button", attributes, SIGNS[verdict]);
  cell.addEventListener("click", () => {
    for (const column of ["target", "op", "type"]) filters[column].value = data[column].of[worst];
    applyFilters();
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
const plot = (label, ...marks) => svg("svg", { viewBox: "0 0 560 230", role: "img", "aria-label": label }, ...marks);
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);
const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
const bar = (kind, x, y, width, height, title) =>
  svg("rect", { class: kind, x, y, width, height, rx: 2 }, svg("title", {}, title));

function drawHistogram() {
  const inside = -LOWEST * BINS_PER_DECADE;
  const binOf = (share) =>
    share > 1 ? inside + 1 : share > 0 ? Math.max(Math.ceil((Math.log10(share) - LOWEST) * BINS_PER_DECADE), 1) : 0;
  const measured = shown.map(shareOf).filter((share) => share !== null);
  const bins = groupBy(measured, binOf);
  const over = bins.get(inside + 1)?.length ?? 0;
  const label = `${count(measured.length)} cases have a measured share; ${count(over)} are over the bound.`;
  byId("plotted").replaceChildren(label);
  if (!measured.length) return byId("histogram").replaceChildren(nothing("No case with a bound matches."));

  const [step, floor] = [25, 195];
  const left = (bin) => 48 + bin * step + (bin > 0) * 14 + (bin > inside) * 30;
  const decades = Math.max(Math.ceil(Math.log10(Math.max(...[...bins.values()].map((b) => b.length)))), 1);
  const top = (cases) => floor - 10 - (170 * Math.log10(cases)) / decades;
  const marks = [text(left(0) + 12, 210, "middle", "0"), text(left(inside + 1) + 12, 210, "middle", "over")];
  for (let power = 0; power <= decades; power++) {
    const y = top(10 ** power);
    marks.push(line("rule", 46, y, 556, y), text(42, y + 4, "end", count(10 ** power)));
  }
  for (let power = LOWEST + 1; power <= 0; power++) {
    marks.push(text(left((power - LOWEST) * BINS_PER_DECADE) + step, 210, "middle", percent(10 ** power)));
  }
  for (const [bin, { length }] of bins) {
    const upTo = percent(10 ** (LOWEST + bin / BINS_PER_DECADE));
    const range = bin > inside ? "over the bound" : bin ? `up to ${upTo}` : "with no error";
    const kind = bin > inside ? "over" : "bar";
    marks.push(bar(kind, left(bin), top(length), step - 2, floor - top(length), `${count(length)} ${range}`));
  }
  const bound = left(inside) + step;
  marks.push(line("bound", bound, 8, bound, floor), text(300, 227, "middle", "share of the bound; both axes are logarithmic"));
  byId("histogram").replaceChildren(plot(label, ...marks));
}

function drawClosest() {
  const passing = shown.filter((n) => VERDICTS[rankOf(n)] === "within" && shareOf(n) > 0);
  const worst = [...groupBy(passing, kernelOf).values()]
    .map((cases) => cases.reduce((a, b) => (shareOf(b) > shareOf(a) ? b : a)))
    .sort((a, b) => shareOf(b) - shareOf(a))
    .slice(0, 10);
  if (!worst.length) return byId("closest").replaceChildren(nothing("No passing case with an error matches."));

  const x = (part) => 160 + 350 * Math.min(part, 1);
  const marks = [0, 0.25, 0.5, 0.75, 1].flatMap((part) => [
    line(part < 1 ? "rule" : "bound", x(part), 2, x(part), 195),
    text(x(part), 210, "middle", percent(part)),
  ]);
  worst.forEach((n, row) => {
    const [y, title] = [5 + 19 * row, `${valueOf("id", n)} on ${valueOf("target", n)}`];
    marks.push(text(152, y + 10, "end", kernelName(n)), text(556, y + 10, "end", percent(shareOf(n))));
    marks.push(bar("bar", x(0), y, Math.max(x(shareOf(n)) - x(0), 1), 12, title));
  });
  marks.push(text(x(0.5), 227, "middle", "the worst passing case's share of its bound"));
  const label = worst.map((n) => `${kernelName(n)} ${percent(shareOf(n))}`).join(", ");
  byId("closest").replaceChildren(plot(label, ...marks));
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

function caseRow(n) {
  const [verdict, share, ulps] = ["verdict", "share", "ulps"].map((column) => valueOf(column, n));
  return html("tr", {},
    html("td", {}, html("span", { class: `badge ${verdict}` }, `${SIGNS[verdict]} ${verdict}`)),
    html("td", {}, valueOf("target", n)),
    html("td", {}, html("code", {}, valueOf("id", n)), html("small", {}, valueOf("note", n))),
    html("td", { class: "number" }, share === null ? "-" : percent(share)),
    html("td", { class: "number" }, ulps === null ? "-" : figure(ulps)));
}

// Start

filters.verdict.append(html("option", { value: FAILED }, "any failure"));
for (const column of ["target", "op", "type", "verdict"]) {
  filters[column].append(...data[column].values.map((name, value) => html("option", { value }, name)));
}
for (const verdict of ["exact", "within", "known", "mismatch", "unsupported"]) {
  const sign = html("span", { class: `cell ${verdict}` }, SIGNS[verdict]);
  byId("legend").append(sign, verdict === "mismatch" ? FAILED : verdict, " ");
}
byId("filters").addEventListener("input", applyFilters);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  byId("filters").reset();
  applyFilters();
});
byId("grid").addEventListener("keydown", moveInGrid);
byId("previous").addEventListener("click", () => showPage(pageStart - PAGE_LENGTH));
byId("next").addEventListener("click", () => showPage(pageStart + PAGE_LENGTH));
let gridWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== gridWidth) drawGrid();
  gridWidth = innerWidth;
});
applyFilters();
