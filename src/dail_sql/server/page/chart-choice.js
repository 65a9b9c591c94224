// Selects a chart type from a result's column kinds. Returns null if only a table applies.

const MAX_BARS = 30;
const MAX_LINES = 6;
const IDENTIFIER_PATTERN = /(^|[_. ])(id|ID)$|[a-z](Id|ID)$|^Id$/;
const PERIOD_PATTERN = /(^|[_ ])(year|quarter|month|week|day|hour)$/i;

/** Columns are referenced by index: `measures` are the columns that can be plotted against `x`. */
export function chooseChart({ columns, kinds, rows }) {
  const indexes = columns.map((_, index) => index);
  const isNumber = (index) => kinds[index] === "number";
  const isPeriod = (index) =>
    kinds[index] === "date" ||
    (index === 0 && PERIOD_PATTERN.test(columns[index]) && rows.every((row) => /^\d+$/.test(row[index])));
  const countDistinct = (...by) => new Set(rows.map((row) => JSON.stringify(by.map((index) => row[index])))).size;

  if (rows.length === 1 && columns.length === 1 && isNumber(0)) return { type: "figure" };
  const measures =
    indexes.filter((index) => isNumber(index) && !isPeriod(index) && !IDENTIFIER_PATTERN.test(columns[index]));
  if (rows.length < 2 || !measures.length) return null;
  const labels = indexes.filter((index) => !isNumber(index) && !isPeriod(index));
  const period = indexes.find(isPeriod);

  if (period !== undefined && countDistinct(period) > 1 && rows.every((row) => row[period] !== null)) {
    if (!labels.length && countDistinct(period) === rows.length) return { type: "line", x: period, measures };
    const [series] = labels;
    const hasSeries = labels.length === 1 && countDistinct(series) <= Math.min(MAX_LINES, rows.length - 1);
    if (hasSeries && countDistinct(period, series) === rows.length) {
      return { type: "line", x: period, series, measures };
    }
  }
  const labelColumns = labels.length ? labels.slice(0, 2) : [0];
  const barMeasures = measures.filter((index) => !labelColumns.includes(index));
  if (barMeasures.length && rows.length <= MAX_BARS && countDistinct(...labelColumns) === rows.length) {
    const by = countDistinct(labelColumns[0]) === rows.length ? [labelColumns[0]] : labelColumns;
    return { type: "bars", x: by[0], by, measures: barMeasures };
  }
  const isScatter = measures.length > 1 && rows.length > 2;
  return isScatter ? { type: "points", x: measures[0], measures: measures.slice(1) } : null;
}
