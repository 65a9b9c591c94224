// SVG marks for each chart type. Each exported function returns the marks and the chart height.

import { svg } from "./dom.js";
import { formatCompactNumber, truncateText } from "./format.js";

const CHARACTER_WIDTH = 6.8; // The mean width of a label's character, in pixels.
const BAR_PITCH = 30;
const PLOT_HEIGHT = 300;
const MAX_LINE_MARKERS = 40;

export function renderBars(items, width) {
  const getMaxTextWidth = (texts) => CHARACTER_WIDTH * Math.max(0, ...texts.map((text) => text.length));
  const left = Math.min(getMaxTextWidth(items.map((item) => item.label)), width * 0.38) + 10;
  const right = width - getMaxTextWidth(items.map((item) => formatCompactNumber(item.y))) - 12;
  const x = createScale(getExtent([0, ...items.map((item) => item.y)]), left, right);
  const marks = items.map((item, index) => {
    const center = (index + 0.5) * BAR_PITCH;
    const [start, end] = getExtent([x(0), x(item.y)]);
    return svg("g", { class: "color-0" },
      renderTooltip(item),
      renderText(truncateText(item.label, Math.round((left - 10) / CHARACTER_WIDTH)),
        left - 10, center, "end", "label"),
      svg("rect", { class: "mark", x: start, y: center - 9, width: Math.max(end - start, 1), height: 18, rx: 3 }),
      renderText(formatCompactNumber(item.y), end + 7, center, "start"));
  });
  return { height: items.length * BAR_PITCH, marks };
}

/** Renders a line chart if `isLineChart`, otherwise a scatter plot. */
export function renderPlot(series, width, isLineChart) {
  series = series.map((points) => points.filter((point) => Number.isFinite(point.x)).sort((a, b) => a.x - b.x));
  const allPoints = series.flat().sort((a, b) => a.x - b.x);
  if (!allPoints.length) return { height: 0, marks: [] };
  const yTicks = computeTicks(getExtent([...(isLineChart ? [0] : []), ...allPoints.map((point) => point.y)]));
  const left = CHARACTER_WIDTH * Math.max(...yTicks.map((tick) => formatCompactNumber(tick).length)) + 12;
  const xTicks = isLineChart
    ? allPoints
    : computeTicks(getExtent(allPoints.map((point) => point.x))).map((x) => ({ x, label: formatCompactNumber(x) }));
  const x = createScale(getExtent(xTicks.map((tick) => tick.x)), left, width - 8);
  const y = createScale(getExtent(yTicks), PLOT_HEIGHT - 26, 8);

  const grid = yTicks.map((tick) => [
    svg("line", { class: "grid", x1: left, x2: width - 8, y1: y(tick), y2: y(tick) }),
    renderText(formatCompactNumber(tick), left - 8, y(tick), "end"),
  ]);
  let occupiedUntil = -Infinity;
  const labels = xTicks.map((tick) => {
    const halfWidth = (tick.label.length * CHARACTER_WIDTH) / 2;
    const center = Math.min(Math.max(x(tick.x), halfWidth), width - halfWidth);
    if (center - halfWidth < occupiedUntil) return null;
    occupiedUntil = center + halfWidth + 18;
    return renderText(tick.label, center, PLOT_HEIGHT - 8, "middle");
  });
  const traces = series.map((points, index) =>
    svg("g", { class: `color-${index}` },
      isLineChart &&
        svg("polyline", { class: "trace", points: points.map((point) => `${x(point.x)},${y(point.y)}`).join(" ") }),
      (!isLineChart || points.length <= MAX_LINE_MARKERS) &&
        points.map((point) =>
          svg("circle", { class: "mark", cx: x(point.x), cy: y(point.y), r: 3 }, renderTooltip(point)))));
  return { height: PLOT_HEIGHT, marks: [grid, labels, traces] };
}

const renderTooltip = (item) => svg("title", {}, `${item.label}: ${formatCompactNumber(item.y)}`);

const renderText = (content, x, y, anchor, kind = false) =>
  svg("text", { x, y, class: kind, "text-anchor": anchor, "dominant-baseline": "central" }, content);

const getExtent = (values) =>
  values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

const createScale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);

/** Returns about five round tick values that cover the range. */
function computeTicks([low, high]) {
  const approximateStep = (high - low || Math.abs(high) || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(approximateStep));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= approximateStep) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, index) => (first + index) * step);
}
