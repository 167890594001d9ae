// Renders each block from the JSON that writer.py embeds. Text is inserted only as text nodes.
const ROWS_PER_PAGE = 25, CARDS_PER_PAGE = 10, MAX_PRINTED_ROWS = 100, MAX_OPTIONS = 250, NARROW_WIDTH_PX = 560;

const gzipBytes = Uint8Array.from(atob(document.getElementById("data").text), (c) => c.charCodeAt(0));
const stream = new Blob([gzipBytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const data = await new Response(stream).json();
const models = JSON.parse(document.getElementById("data").dataset.models);
const tooltip = document.getElementById("tooltip");
const tablesByBlockId = new Map();

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Search ignores case, accents, and the style of quotes and dashes.
function normalizeText(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase()
    .replace(/['"`‘’‚‛“”„‟«»‹›′ʼ]/g, "'").replace(/\p{Pd}/gu, "-");
}

// Tables and cards

function buildTableEntries({ columns, rows }) {
  const getTags = (row) => columns.flatMap((c, i) => (c.isFilter ? [[c.heading, [row[i]]]] : []));
  return rows.map((row, index) => ({ row, index, text: row.join(" "), tags: Object.fromEntries(getTags(row)) }));
}

function rankTexts(texts) {
  const ranksByText = new Map([...new Set(texts)].sort(compareNames).map((text, rank) => [text, rank]));
  return texts.map((text) => ranksByText.get(text));
}

// DataTables parses cell data as HTML, so it receives only numeric sort ranks.
function buildTableColumns({ columns, rows, linkedCards }) {
  const sortRanks = columns.map(({ ranks }, i) => ranks ?? rankTexts(rows.map((row) => row[i])));
  const cells = columns.map(({ heading, ranks }, i) => ({
    type: "num",
    className: ranks ? "number" : "",
    orderSequence: ranks ? ["desc", "asc", ""] : ["asc", "desc", ""],
    data: (entry, dataType) => (dataType === "display" ? "" : sortRanks[i][entry.index]),
    createdCell: (cell, _, entry) => {
      cell.dataset.heading = heading;
      cell.classList.toggle("prose", entry.row[i].length > 40);
      cell.replaceChildren(entry.row[i] && createElement("bdi", {}, entry.row[i]));
    },
  }));
  const createLink = (entry) => createElement("button", { onclick: () => showLinkedCards(linkedCards, columns, entry.row) }, "Read");
  const linkColumn = { data: () => "", orderable: false, className: "link", createdCell: (cell, _, entry) => cell.append(createLink(entry)) };
  return data[linkedCards] ? [...cells, linkColumn] : cells;
}

function renderCard({ title, facts, quotes }) {
  const highlightSegments = (segments) => segments.map((segment, i) => (i % 2 ? createElement("mark", {}, segment) : segment));
  const renderQuote = ([label, segments]) =>
    createElement("blockquote", {}, createElement("cite", {}, label), createElement("span", { dir: "auto" }, ...highlightSegments(segments)));
  const summary = createElement("summary", {}, createElement("bdi", {}, title), createElement("small", {}, facts));
  return createElement("details", { className: "card" }, summary, ...quotes.map(renderQuote));
}

function buildDataTable(block) {
  if (tablesByBlockId.has(block.id)) return tablesByBlockId.get(block.id);
  const source = data[block.id], isCards = "cards" in source;
  const getSearchText = (c) => [c.title, c.facts, ...c.quotes.map(([, segments]) => segments.join(""))].join(" ");
  const entries = isCards ? source.cards.map((c) => ({ ...c, text: getSearchText(c) })) : buildTableEntries(source);
  const columns = isCards
    ? [{ data: () => "", createdCell: (cell, _, entry) => cell.append(renderCard(entry)) }]
    : buildTableColumns(source);
  const headerCells = columns.map((_, i) => createElement("th", { scope: "col" }, source.columns?.[i]?.heading ?? ""));
  const className = isCards ? "cards" : columns.length > 3 ? "wide" : "";
  const element = createElement("table", { className }, createElement("thead", {}, createElement("tr", {}, ...headerCells)));
  const search = createElement("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const filters = createFilterSelects(entries), pageLength = isCards ? CARDS_PER_PAGE : ROWS_PER_PAGE;
  const hasControls = isCards || entries.length > pageLength;
  const controls = createElement("div", { className: "controls", hidden: !hasControls }, search, ...filters.values());
  block.querySelector(".rows").append(controls, element);
  const table = new DataTable(element, {
    data: entries, columns, order: [], ordering: !isCards, autoWidth: false, pageLength,
    layout: { topStart: null, topEnd: null, bottomStart: hasControls ? "info" : null, bottomEnd: hasControls ? { paging: { buttons: 5, firstLast: false } } : null },
    language: { info: "_START_ to _END_ of _TOTAL_", infoEmpty: "", zeroRecords: "Nothing matches.", infoFiltered: "(among _MAX_)" },
  });
  const applyFilters = () => {
    const words = normalizeText(search.value).split(/\s+/).filter(Boolean);
    const activeFilters = [...filters].filter(([, select]) => select.selectedIndex);
    const isMatch = (_, entry) =>
      activeFilters.every(([heading, select]) => entry.tags[heading]?.includes(select.value)) &&
      words.every((word) => (entry.normalizedText ??= normalizeText(entry.text)).includes(word));
    table.search.fixed("reader", isMatch).draw();
  };
  controls.addEventListener("input", applyFilters);
  tablesByBlockId.set(block.id, { table, search, filters, applyFilters, pageLength, isCards });
  return tablesByBlockId.get(block.id);
}

function compareNames(a, b) {
  return models.indexOf(a) - models.indexOf(b) || a.localeCompare(b, "en", { numeric: true });
}

function createFilterSelects(entries) {
  const headings = new Set(entries.flatMap((entry) => Object.keys(entry.tags)));
  const valuesByHeading = [...headings].map((heading) => [heading, new Set(entries.flatMap((e) => e.tags[heading] ?? []))]);
  return new Map(
    valuesByHeading
      .filter(([, values]) => values.size > 1 && values.size <= MAX_OPTIONS)
      .map(([heading, values]) => {
        const options = [...values].sort(compareNames).map((value) => new Option(value, value));
        return [heading, createElement("select", { ariaLabel: heading }, new Option(`${heading}: any`, ""), ...options)];
      }),
  );
}

// Filters the card list `name` to the cards whose tags equal the cells of `row`.
function showLinkedCards(name, columns, row) {
  const block = document.getElementById(name), { search, filters, applyFilters } = buildDataTable(block);
  const cells = new Map(columns.map((column, i) => [column.heading, row[i]]));
  for (const [heading, select] of filters) {
    // A value missing from the options is added, so that the filter matches no card.
    const value = cells.get(heading) ?? "";
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
  }
  const tags = Object.keys(data[name].cards[0]?.tags ?? {}).filter((h) => cells.has(h) && !filters.has(h));
  search.value = tags.map((heading) => cells.get(heading)).join(" ");
  applyFilters();
  block.querySelector(".card")?.setAttribute("open", "");
  block.scrollIntoView();
}

// Charts

function createView(spec) {
  return new vega.View(vega.parse(vegaLite.compile(spec).spec), { renderer: "svg" });
}

async function drawChart(container) {
  const { chart } = data[container.closest(".block").id];
  const width = Math.max(chart?.usermeta.min_width_px, Math.min(container.clientWidth, chart?.width));
  if (!chart || container.renderedWidth === width) return;
  container.renderedWidth = width;
  await createView({ ...chart, width, ...(container.clientWidth < NARROW_WIDTH_PX && chart.usermeta.narrow_layout) }).initialize(container).runAsync();
  const marks = [...container.querySelectorAll(".role-mark [aria-label]")];
  marks.forEach((mark, i) => {
    // Roving tabindex: the chart is one tab stop, and arrow keys move focus between marks.
    mark.tabIndex = i ? -1 : 0;
    mark.onpointerenter = mark.onfocus = () => showTooltip(mark);
    mark.onpointerleave = mark.onblur = () => (tooltip.hidden = true);
    mark.onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (step) event.preventDefault(), marks[i + step]?.focus();
    };
  });
}

function showTooltip(mark) {
  const bounds = mark.getBoundingClientRect();
  Object.assign(tooltip, { textContent: mark.getAttribute("aria-label"), hidden: false });
  tooltip.style.left = `${Math.max(4, Math.min(bounds.left, document.body.clientWidth - tooltip.offsetWidth - 4))}px`;
  tooltip.style.top = `${scrollY + bounds.bottom + 8}px`;
}

// Saving

function addSaveButtons(block) {
  const { chart, title, csv, tex } = data[block.id];
  const createExportView = () => createView({ ...chart, title });
  const formats = [
    chart && ["SVG", "svg", async () => new Blob([await createExportView().toSVG()])],
    chart && ["PNG", "png", async () => { const canvas = await createExportView().toCanvas(3); return new Promise((resolve) => canvas.toBlob(resolve)); }],
    csv && ["CSV", "csv", () => new Blob([csv])],
    tex && ["LaTeX", "tex", () => new Blob([tex])],
  ].filter(Boolean);
  const createButton = ([label, suffix, createBlob]) => createElement("button", {
    onclick: async () => createElement("a", { href: URL.createObjectURL(await createBlob()), download: `${block.id}.${suffix}` }).click(),
  }, label);
  if (formats.length) block.append(createElement("p", { className: "save" }, "Save as", ...formats.map(createButton)));
}

// Initialization. A table is built lazily, when first expanded or printed.

const blocks = [...document.querySelectorAll(".block")], charts = [...document.querySelectorAll(".chart")];
const isExpanded = (block) => !block.querySelector(".rows").closest("details:not([open])");
for (const block of blocks) {
  const { totalCount, rows, cards } = data[block.id], includedCount = (rows ?? cards).length;
  if (includedCount < totalCount) {
    const saveHint = rows ? " storyprobe report --save writes every row, and any figure." : "";
    block.querySelector(".caption").append(` To keep the page small, it holds the first ${includedCount.toLocaleString("en")} of ${totalCount.toLocaleString("en")}.${saveHint}`);
  }
  addSaveButtons(block);
  block.addEventListener("toggle", () => isExpanded(block) && buildDataTable(block), true);
  if (isExpanded(block)) buildDataTable(block);
}

document.addEventListener("click", ({ target }) => {
  const block = target.matches("a.see") && document.getElementById(target.hash.slice(1));
  if (block) block.querySelector(".rows").closest("details")?.setAttribute("open", "");
});

let collapsedDetails = [];
addEventListener("beforeprint", () => {
  collapsedDetails = [...document.querySelectorAll("details:not([open], .columns, .card)")];
  collapsedDetails.forEach((details) => (details.open = true));
  blocks.map(buildDataTable).forEach(({ table, isCards }) => isCards || table.page.len(MAX_PRINTED_ROWS).draw());
});
addEventListener("afterprint", () => {
  collapsedDetails.forEach((details) => (details.open = false));
  tablesByBlockId.forEach(({ table, pageLength }) => table.page.len(pageLength).draw(false));
});

addEventListener("resize", () => charts.forEach(drawChart));
for (const chart of charts) await drawChart(chart);
document.body.dataset.ready = "";
