// Enlarging and saving a figure. The controls are made here, since without a script they would do nothing.
const PNG_SCALE = 300 / 96; // 300 dots an inch
const SHEET_FONT = "'DejaVu Sans', Arial, sans-serif";
const SHEET_MARGIN = 12;
const SHEET_MIN_WIDTH = 560;
const words = node => node.textContent.replace(/\s+/g, " ").trim();
const captionOf = figure => words(figure.querySelector("figcaption"));

// What the report concludes beside the figure, so that a small p in it is not taken for a finding.
function verdicts(figure) {
  const section = figure.closest("section");
  const tested = section.querySelectorAll(".findings > :is(.holds, .unclear)");
  const found = [];
  for (const finding of tested.length ? tested : section.querySelectorAll(".findings > *")) {
    const [sentence, evidence, caution] = [".sentence", ".evidence", ".caution"].map(part => finding.querySelector(part));
    const parts = [words(sentence)];
    if (tested.length) parts.unshift(`${finding.matches(".holds") ? "Holds" : "Not clear"} after correction for all the report’s findings:`);
    if (evidence) parts.push(`(${words(evidence)})`);
    if (caution) parts.push(words(caution));
    found.push(parts.join(" "));
  }
  return [...found, ...[...section.querySelectorAll(".unfounded")].map(words)];
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// SVG does not wrap text. A tenth of the width is left over, for a program whose font is wider.
function wrapped(text, font, width) {
  const ruler = element("canvas").getContext("2d");
  ruler.font = font;
  const lines = [];
  for (const word of text.match(/\S{1,45}/gu) ?? []) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && ruler.measureText(longer).width < 0.9 * width) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

// The figure as it is saved: under its caption, and over the report's verdict and the data's name.
function sheet(figure) {
  const image = figure.querySelector("img");
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), letter => letter.charCodeAt(0));
  const plot = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml").documentElement;
  const [plotWidth, plotHeight] = ["width", "height"].map(side => Number(image.getAttribute(side)));
  const width = Math.max(plotWidth, SHEET_MIN_WIDTH);
  const parts = [svgElement("title", {}, captionOf(figure)), svgElement("rect", { width: "100%", height: "100%", fill: "#fff" })];
  let y = SHEET_MARGIN / 2;
  const write = (text, size, weight, fill) => {
    const look = { "font-family": SHEET_FONT, "font-size": size, "font-weight": weight, fill };
    for (const line of wrapped(text, `${weight} ${size}px ${SHEET_FONT}`, width - 2 * SHEET_MARGIN)) {
      y += 1.35 * size;
      parts.push(svgElement("text", { x: SHEET_MARGIN, y, ...look }, line.replace(/[\p{Cc}\ufffe\uffff]/gu, " ")));
    }
    y += size / 2;
  };
  write(captionOf(figure), 14, "bold", "#222");
  for (const [name, value] of Object.entries({ y, width: plotWidth, height: plotHeight })) plot.setAttribute(name, value);
  parts.push(plot);
  y += plotHeight;
  for (const verdict of verdicts(figure)) write(verdict, 12, "normal", "#222");
  const { source, imprint } = document.querySelector("main").dataset;
  write(source ? `Data: ${source}. ${imprint}` : imprint, 11, "normal", "#555");
  const height = Math.ceil(y + SHEET_MARGIN / 2);
  const whole = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, ...parts);
  return new XMLSerializer().serializeToString(whole);
}

async function asPng(markup) {
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  await image.decode();
  const canvas = element("canvas", { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise(resolve => canvas.toBlob(resolve, "image/png"));
}

// Such as cohort_survival_kaplan-meier-curves-of-the-halves-of-the-lsc17-score.
function fileName(figure) {
  const data = document.querySelector("main").dataset.source.replace(/(\.\w+)+$/, "");
  const step = words(figure.closest("section").querySelector("h3"));
  const subject = captionOf(figure).split(/\.\s|, with /)[0];
  const slug = (text, length) => {
    const whole = text.toLowerCase().replace(/['’]/g, "").match(/[\p{L}\d]+/gu)?.join("-") ?? "";
    return whole.length > length ? whole.slice(0, length).replace(/-[^-]*$/, "") : whole;
  };
  return [slug(data, 30), slug(step, 30), slug(subject, 70)].filter(Boolean).join("_");
}

async function save(figure, format) {
  const markup = sheet(figure);
  const file = format === "PNG" ? await asPng(markup) : new Blob([markup], { type: "image/svg+xml" });
  download(file, `${fileName(figure)}.${format.toLowerCase()}`);
}

const button = (label, onclick) => element("button", { type: "button", onclick }, label);
const saveButtons = figure => ["SVG", "PNG"].map(format => button(`Save ${format}`, () => save(figure, format)));

function enlarge(figure, opener) {
  const image = figure.querySelector("img").cloneNode();
  for (const side of ["width", "height"]) image.style.setProperty(`--${side}`, `${image.getAttribute(side)}px`);
  const dialog = element("dialog", { id: "enlarged", ariaLabel: "The figure, enlarged" });
  const view = element("div", { id: "enlarged-view", tabIndex: 0, autofocus: true }, image); // arrow keys scroll it
  const toolbar = element("div", { className: "toolbar" }, ...saveButtons(figure), button("Close", () => dialog.close()));
  dialog.append(toolbar, view, element("p", { className: "quiet", tabIndex: 0 }, captionOf(figure)));
  dialog.onclose = () => {
    dialog.remove();
    opener.focus({ preventScroll: true });
  };
  document.body.append(dialog);
  dialog.showModal();
}

for (const figure of document.querySelectorAll("figure")) {
  const opener = button("Enlarge", () => enlarge(figure, opener));
  figure.querySelector("img").onclick = opener.onclick;
  const label = `Figure: ${captionOf(figure)}`;
  const tools = element("div", { className: "figure-tools screen", role: "group", ariaLabel: label }, opener, ...saveButtons(figure));
  figure.querySelector("figcaption").before(tools);
}
