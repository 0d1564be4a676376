// Downloads a chart as a picture that stands alone: with its title, caption, legend, notes and source.

const SVG = "http://www.w3.org/2000/svg";
// The page's own font does not travel with a picture, and names measured in it would be clipped in another.
const FONT = "Arial, Helvetica, sans-serif";
const INK = "#17212b";
const MUTED = "#52606d";
const MARGIN = 24;
const LEAST_WIDTH = 860;
const PNG_SCALE = 2;

function svgElement(name, attributes) {
  const element = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function textWidth(text, size, weight = 400) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = `${weight} ${size}px ${FONT}`;
  return context.measureText(text).width;
}

// A drawing that is filled from the top down.
class Sheet {
  constructor(width) {
    this.width = width;
    this.bottom = MARGIN;
    this.root = svgElement("svg", { "font-family": FONT });
    this.root.append(svgElement("rect", { width: "100%", height: "100%", fill: "white" }));
  }

  addText(words, x, size, fill, weight = 400) {
    const text = svgElement("text", { x, y: this.bottom + size, "font-size": size, "font-weight": weight, fill });
    text.textContent = words;
    this.root.append(text);
  }

  addParagraph(words, size = 13, fill = MUTED, weight = 400) {
    const lines = [];
    for (const word of words.trim().split(/\s+/)) {
      const longer = `${lines.at(-1)} ${word}`;
      if (lines.length && textWidth(longer, size, weight) <= this.width) lines.splice(-1, 1, longer);
      else lines.push(word);
    }
    for (const line of lines) {
      this.addText(line, MARGIN, size, fill, weight);
      this.bottom += Math.round(size * 1.4);
    }
    this.bottom += 6;
  }

  addDrawing(drawing, x) {
    drawing.setAttribute("x", x);
    drawing.setAttribute("y", this.bottom);
    this.root.append(drawing);
  }

  addLegend(entries) {
    let x = 0;
    for (const entry of entries) {
      const words = entry.textContent.trim();
      const width = 24 + textWidth(words, 13);
      if (x + width > this.width) {
        x = 0;
        this.bottom += 20;
      }
      this.addDrawing(entry.querySelector("svg").cloneNode(true), MARGIN + x);
      this.addText(words, MARGIN + x + 24, 13, MUTED);
      x += width + 18;
    }
    if (entries.length) this.bottom += 26;
  }

  finish() {
    const width = this.width + 2 * MARGIN;
    const height = this.bottom + MARGIN / 2;
    for (const [key, value] of Object.entries({ width, height, viewBox: `0 0 ${width} ${height}` })) {
      this.root.setAttribute(key, value);
    }
    return new Blob([new XMLSerializer().serializeToString(this.root)], { type: "image/svg+xml" });
  }
}

// Drawn afresh and out of sight, so that the picture is the same from a phone as from a desktop.
async function plotAsSvg(figure, width) {
  const plot = document.body.appendChild(document.createElement("div"));
  plot.className = "off-page";
  figure.layout.width = width;
  figure.layout.font.family = FONT;
  await drawChart(plot, figure, { staticPlot: true });
  const text = await Plotly.toImage(plot, { format: "svg", imageDataOnly: true, width, height: plot.offsetHeight });
  Plotly.purge(plot);
  plot.remove();
  return new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
}

async function chartAsSvg(card) {
  const plot = card.querySelector("[data-figure]");
  const figure = JSON.parse(plot.dataset.figure);
  const sheet = new Sheet(Math.max(LEAST_WIDTH, 100 + (figure.layout.meta?.least_width ?? 0)));
  sheet.addParagraph(card.querySelector("h2").textContent, 18, INK, 700);
  sheet.addParagraph(card.querySelector("[data-caption]").textContent);
  sheet.addLegend(card.querySelectorAll("p.legend > span"));
  const drawing = await plotAsSvg(figure, sheet.width);
  sheet.addDrawing(drawing, MARGIN);
  sheet.bottom += Number(drawing.getAttribute("height")) + 8;
  for (const note of card.querySelectorAll("[data-note]")) sheet.addParagraph(note.textContent, 12);
  return sheet.finish();
}

async function svgAsPng(drawing) {
  const image = new Image();
  image.src = URL.createObjectURL(drawing);
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * image.width, PNG_SCALE * image.height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

document.addEventListener("click", async ({ target }) => {
  const name = target.dataset.image;
  if (!name) return;
  const drawing = await chartAsSvg(target.closest("section"));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(name.endsWith(".png") ? await svgAsPng(drawing) : drawing);
  link.download = name;
  link.click();
});
