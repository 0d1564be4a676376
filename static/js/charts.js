// Draws each chart from the figure that the server put on it. Not a module, so that the offline report can inline it.

const PAPER_WIDTH = 670; // of a chart in the report, in pixels
const PHONE_WIDTH = 420;

// A legend's height depends on how its names wrap, so it is measured and then added to the figure's.
async function drawChart(plot, { data, layout }, config) {
  const height = layout.height;
  plot.style.height = `${height}px`;
  await Plotly.newPlot(plot, data, layout, { displayModeBar: false, ...config });
  const makeRoom = () => {
    const needed = height + Math.ceil(plot.querySelector(".legend .bg")?.getBBox().height ?? 0);
    if (needed === plot.offsetHeight) return;
    plot.style.height = `${needed}px`;
    return Plotly.relayout(plot, { height: needed, width: layout.width ?? null });
  };
  await makeRoom();
  plot.on("plotly_afterplot", makeRoom);
}

// Each mark carries the query of the list that it opens. The report has no lists.
function openListsOnClick(plot) {
  plot.on("plotly_click", ({ points }) => {
    if (points[0].customdata) location.assign(`${plot.dataset.list}?${points[0].customdata}`);
  });
  plot.on("plotly_hover", ({ points }) => plot.classList.toggle("opens", Boolean(points[0].customdata)));
  plot.on("plotly_unhover", () => plot.classList.remove("opens"));
}

// Paper cannot scroll, so a chart that needs more room than the report has is drawn in full and then shrunk.
async function showInReport(plot, figure) {
  const needed = figure.layout.meta?.least_width ?? 0;
  figure.layout.hovermode = false;
  if (needed <= PAPER_WIDTH) return drawChart(plot, figure, { responsive: true });
  figure.layout.width = needed;
  await drawChart(plot, figure, { staticPlot: true });
  plot.style.zoom = PAPER_WIDTH / needed;
}

function fitPhone(layout) {
  layout.font.size = 10.5;
  if (layout.meta?.phone) {
    layout.yaxis.ticktext = layout.meta.phone.names;
    layout.height = layout.meta.phone.height;
  }
}

async function showChart(plot) {
  const figure = JSON.parse(plot.dataset.figure);
  if (plot.parentNode.clientWidth < PHONE_WIDTH) fitPhone(figure.layout);
  if (!plot.dataset.list) return showInReport(plot, figure);
  await drawChart(plot, figure, { responsive: true });
  openListsOnClick(plot);
}

document.fonts.ready.then(() => document.querySelectorAll("[data-figure]").forEach(showChart));
