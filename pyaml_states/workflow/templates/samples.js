const PAGE_ROWS = 20;
const MAX_PRINTED_ROWS = 1000;
const MAX_CHECKBOXES = 16;
const data = JSON.parse(byId("sample-data").textContent);
const columns = data.columns;
const everyone = columns[0].codes.map((_, sample) => sample);
const reliability = columns.find(column => column.title === "Reliability");
const view = { filters: [], sort: null, borrowed: null, descending: false, page: 0, rows: everyone };
const textOf = (column, sample) => column.levels[column.codes[sample]];
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
for (const column of columns.flatMap(one => [one, ...one.limits])) {
  column.numbers &&= column.numbers.map(value => (value === null ? NaN : Number(value)));
  column.doubted = new Set(column.doubted);
}

// A word matches from the start of a word, and a number whole: male does not find female, nor 76 find 176.
// An ID is found by any part of it, unless that part is itself an ID or a word of one: P1 does not find P10.
function matcher(column, word) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replaceAll("-", "[-−]");
  const finds = pattern => {
    const expression = new RegExp(pattern, "iu");
    return column.levels.map(level => expression.test(level));
  };
  let hits;
  if (column === columns[0] || column.title === "Subject") {
    hits = finds(`(?<![\\p{L}\\d])${literal}(?![\\p{L}\\d])`);
    if (!hits.includes(true)) hits = finds(literal);
  } else {
    const before = /^\d/.test(word) ? "(?<!\\d[.,]?)" : /^\p{L}/u.test(word) ? "(?<!\\p{L})" : "";
    const after = /\d$/.test(word) ? "(?!\\d)" : "";
    hits = finds(before + literal + after);
  }
  return sample => hits[column.codes[sample]];
}

function searchIn(searched, query) {
  const words = query.split(/\s+/).filter(Boolean);
  const tests = words.map(word => searched.map(column => matcher(column, word)));
  return sample => tests.every(ofWord => ofWord.some(test => test(sample)));
}

// What to sort by: the numbers, or each text's place in natural order. Missing values are NaN.
function sortKeys(column) {
  if (column.numbers) return column.numbers;
  const sorted = column.levels.filter(Boolean).sort(new Intl.Collator("en", { numeric: true }).compare);
  const places = new Map(sorted.map((level, place) => [level, place]));
  return everyone.map(sample => places.get(textOf(column, sample)) ?? NaN);
}

function matchingRows() {
  const searched = columns.filter(column => column.shown);
  const tests = [searchIn(searched, byId("search").value), ...view.filters.map(filter => filter.test())];
  const rows = everyone.filter(sample => tests.every(test => test(sample)));
  if (!view.sort) return rows;
  const keys = (view.sort.keys ??= sortKeys(view.sort));
  const sign = view.descending ? -1 : 1;
  return rows.sort((a, b) => isNaN(keys[a]) - isNaN(keys[b]) || sign * (keys[a] - keys[b]) || a - b);
}

function headerCell(column) {
  const button = element("button", { type: "button", onclick: () => sortBy(column) }, column.title);
  const onPaper = element("span");
  onPaper.dataset.title = column.title;
  column.header = element("th", { scope: "col", className: column.classes }, button, onPaper);
  return column.header;
}

function bodyCell(column, sample) {
  const text = textOf(column, sample);
  if (column === columns[0]) {
    return element("th", { scope: "row", className: column.classes }, element("a", { href: `#card-${sample + 1}` }, text));
  }
  const doubted = column.doubted.has(sample);
  const cell = element("td", { className: column.classes }, doubted ? `${text}†` : text || "–");
  cell.dataset.title = column.title;
  cell.classList.toggle("doubted", doubted || (column === reliability && /^(unreliable|out of|not AML|flagged)/.test(text)));
  return cell;
}

function drawHeader() {
  const shown = columns.filter(column => column.shown);
  byId("sample-table").tHead.replaceChildren(element("tr", {}, ...shown.map(headerCell)));
  const total = name => shown.reduce((sum, column) => sum + column[name], 0);
  byId("paged").style.cssText = `--level-width:${total("width")};--width:${total("upright_width")}`;
  for (const column of columns) if (column.checkbox) column.checkbox.checked = column.shown;
}

function drawRows(samples) {
  const table = byId("sample-table");
  const shown = columns.filter(column => column.shown);
  const rows = samples.map(sample => element("tr", {}, ...shown.map(column => bodyCell(column, sample))));
  table.tBodies[0].replaceChildren(...rows);
  table.hidden = !rows.length;
}

function drawPage() {
  const n = view.rows.length;
  const first = view.page * PAGE_ROWS;
  const last = Math.min(first + PAGE_ROWS, n);
  drawRows(view.rows.slice(first, last));
  byId("count").textContent = countText();
  byId("range").textContent = `Rows ${first + 1} to ${last} of ${n.toLocaleString("en")}`;
  byId("pager").hidden = n <= PAGE_ROWS;
  byId("previous").ariaDisabled = first === 0;
  byId("next").ariaDisabled = last === n;
  notePlace();
}

const isFiltered = () => view.filters.length > 0 || byId("search").value.trim() !== "";

function countText() {
  const n = view.rows.length;
  const all = counted(everyone.length, "sample");
  if (!isFiltered()) return all;
  return n ? `${n.toLocaleString("en")} of ${all} match${n === 1 ? "es" : ""}` : `None of the ${all} matches`;
}

function update() {
  view.rows = matchingRows();
  view.page = 0;
  const order = view.descending ? "descending" : "ascending";
  for (const column of columns) if (column.header) column.header.ariaSort = column === view.sort ? order : null;
  byId("sort").value = view.sort ? columns.indexOf(view.sort) : "";
  byId("direction").textContent = view.descending ? "High to low" : "Low to high";
  byId("direction").ariaDisabled = !view.sort;
  byId("clear").hidden = !isFiltered();
  byId("export").ariaDisabled = byId("print-cards").ariaDisabled = !view.rows.length;
  byId("print-cards").textContent = `Print ${counted(view.rows.length, "card")}`;
  drawPage();
}

function setShown(column, shown) {
  if (column === view.borrowed) view.borrowed = null;
  if (column.shown === shown) return;
  column.shown = shown;
  drawHeader();
}

// A column that is shown only to be sorted by goes again, or stepping through the list would pile them up.
function showWhileSorted(column) {
  if (view.borrowed) setShown(view.borrowed, false);
  if (!column || column.shown) return;
  setShown(column, true);
  view.borrowed = column;
}

// A result is first sorted from the highest down, as the highest risks are what one looks for.
function sortBy(column) {
  const hadFocus = column?.header?.contains(document.activeElement);
  view.descending = column === view.sort ? !view.descending : Boolean(column?.numbers) && column.group !== "Sample";
  if (column !== view.sort) showWhileSorted(column);
  view.sort = column;
  update();
  if (hadFocus) column.header.firstChild.focus();
}

function rangeControls(column) {
  const low = element("input", { type: "number", step: "any" });
  const high = element("input", { type: "number", step: "any" });
  const test = () => {
    const from = low.value === "" ? -Infinity : low.valueAsNumber;
    const to = high.value === "" ? Infinity : high.valueAsNumber;
    const isOpen = low.value === "" && high.value === "";
    return sample => isOpen || (column.numbers[sample] >= from && column.numbers[sample] <= to);
  };
  return { test, nodes: [element("label", {}, "At least ", low), element("label", {}, "At most ", high)] };
}

function levelControls(column, chosen) {
  const levels = [...column.levels].sort(new Intl.Collator("en", { numeric: true }).compare);
  const boxes = levels.map(level => element("input", { type: "checkbox", checked: chosen(level) }));
  const test = () => {
    const ticked = new Set(levels.filter((_, index) => boxes[index].checked));
    return sample => !ticked.size || ticked.has(textOf(column, sample));
  };
  return { test, nodes: boxes.map((box, index) => element("label", {}, box, levels[index] || "(missing)")) };
}

function textControls(column) {
  const box = element("input", { type: "search" });
  return { test: () => searchIn([column], box.value), nodes: [element("label", {}, "Has the words ", box)] };
}

function controlsFor(column, chosen) {
  if (column.numbers) return rangeControls(column);
  if (column === reliability || column.levels.length <= MAX_CHECKBOXES) return levelControls(column, chosen);
  return textControls(column);
}

function addFilter(column, chosen = () => false) {
  const filter = controlsFor(column, chosen);
  const remove = element("button", { type: "button", ariaLabel: `Remove the filter on ${column.title}` }, "Remove");
  filter.box = element("fieldset", { oninput: update }, element("legend", {}, column.title), ...filter.nodes, remove);
  remove.onclick = () => {
    removeFilters([filter]);
    byId("filter-column").focus();
  };
  view.filters.push(filter);
  byId("filters").append(filter.box);
  setShown(column, true);
  update();
  filter.box.querySelector("input").focus();
}

function removeFilters(filters) {
  for (const filter of filters) filter.box.remove();
  view.filters = view.filters.filter(filter => !filters.includes(filter));
  update();
}

function clearFilters() {
  byId("search").value = "";
  removeFilters(view.filters);
}

// Text that a spreadsheet would run as a formula gets an apostrophe, as in samples.tsv.
const csvText = text => `"${text.replace(/^(?=\s*[-=+@])/, "'").replaceAll('"', '""')}"`;

// A column of numbers holds only numbers. What the page says of an endless value, such as "not expected", stands beside it.
function csvColumns(column) {
  const title = csvText(column.title);
  if (!column.numbers) return [{ title, cell: sample => csvText(textOf(column, sample)) }];
  const found = [{ title, cell: sample => (isFinite(column.numbers[sample]) ? column.numbers[sample] : "") }];
  const isEndless = sample => Math.abs(column.numbers[sample]) === Infinity;
  if (everyone.some(isEndless)) {
    const cell = sample => (isEndless(sample) ? csvText(textOf(column, sample)) : "");
    found.push({ title: csvText(`${column.title}, if no number`), cell });
  }
  return [...found, ...column.limits.flatMap(csvColumns)];
}

function exportRows() {
  if (!view.rows.length) return;
  const ordered = [...columns.filter(column => column.shown), ...columns.filter(column => !column.shown)].flatMap(csvColumns);
  if (data.simulated) ordered.push({ title: "Simulated", cell: () => "TRUE" });
  const lines = [ordered.map(column => column.title)];
  for (const sample of view.rows) lines.push(ordered.map(column => column.cell(sample)));
  download(new Blob(["\ufeff", ...lines.map(cells => `${cells.join(",")}\r\n`)], { type: "text/csv" }), "samples.csv");
}

function turnTo(page) {
  const lastPage = Math.max(0, Math.ceil(view.rows.length / PAGE_ROWS) - 1);
  if (page < 0 || page > lastPage || page === view.page) return;
  view.page = page;
  drawPage();
  // The new rows are read from the first.
  const table = byId("sample-table");
  if (table.getBoundingClientRect().top < byId("pager").getBoundingClientRect().bottom) table.scrollIntoView();
}

function columnCheckbox(column) {
  column.checkbox = element("input", { type: "checkbox" });
  column.checkbox.onchange = () => {
    setShown(column, column.checkbox.checked);
    update();
  };
  return element("label", {}, column.checkbox, column.title);
}

byId("sort").append(new Option("Order in the file", ""));
for (const group of new Set(columns.map(column => column.group))) {
  const own = columns.filter(column => column.group === group);
  for (const id of ["sort", "filter-column"]) {
    const options = own.map(column => new Option(column.title, columns.indexOf(column)));
    byId(id).append(element("optgroup", { label: group }, ...options));
  }
  const optional = own.filter(column => column !== columns[0]);
  byId("chooser").append(element("fieldset", {}, element("legend", {}, group), ...optional.map(columnCheckbox)));
}
byId("filter-column").value = columns.indexOf(reliability);
byId("search").oninput = update;
byId("sort").onchange = event => sortBy(columns[event.target.value] ?? null);
byId("direction").onclick = () => view.sort && sortBy(view.sort);
byId("add-filter").onclick = () => addFilter(columns[byId("filter-column").value]);
byId("clear").onclick = () => {
  clearFilters();
  byId("search").focus();
};
byId("export").onclick = exportRows;
byId("previous").onclick = () => turnTo(view.page - 1);
byId("next").onclick = () => turnTo(view.page + 1);
for (const link of document.querySelectorAll('a[href="#unreliable"]')) {
  link.href = "#samples";
  link.onclick = () => {
    clearFilters();
    addFilter(reliability, level => level !== "reliable");
  };
}
for (const link of document.querySelectorAll("a[data-sort]")) {
  link.onclick = () => {
    clearFilters();
    sortBy(null); // or a second click would turn the order round
    sortBy(columns.find(column => column.title === link.dataset.sort));
  };
}
addEventListener("beforeprint", () => {
  if (cardsToPrint().length) return;
  const filters = [byId("search").value.trim(), ...view.filters.map(filter => filter.box.firstChild.textContent)];
  if (isFiltered()) byId("count").textContent = `${countText()}, filtered by ${filters.filter(Boolean).join("; ")}`;
  if (view.rows.length > MAX_PRINTED_ROWS) byId("count").textContent += ` (the first ${MAX_PRINTED_ROWS} are printed)`;
  document.querySelector("main").append(byId("samples")); // on paper, the long list comes last
  drawRows(view.rows.slice(0, MAX_PRINTED_ROWS));
});
addEventListener("afterprint", () => {
  if (byId("summary").nextElementSibling !== byId("samples")) byId("summary").after(byId("samples"));
  drawPage();
});
// A browser may put a box's text back after Back, without an input event.
addEventListener("pageshow", () => setTimeout(() => matchingRows().length !== view.rows.length && update()));
drawHeader();
update();
