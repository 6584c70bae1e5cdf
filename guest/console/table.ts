// `console.table`.

type Show = (value: unknown) => string;
/** The cells under each heading, by row. */
type Columns = Map<string, string[]>;

const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]/gu;

const widthOf = (text: string): number => text.replace(WIDE, '  ').replace(/\p{M}/gu, '').length;
const isObject = (value: unknown): value is Record<string, unknown> => Object(value) === value;

function draw(columns: Columns, rowCount: number): string {
  const grid = [...columns].map(([heading, cells]) => [
    heading,
    ...Array.from({ length: rowCount }, (_, row) => cells[row] ?? ''),
  ]);
  const widths = grid.map((cells) =>
    cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 0),
  );
  const rule = ([left, middle, right]: string): string =>
    left + widths.map((width) => '─'.repeat(width + 2)).join(middle) + right;
  const pad = (text: string, width: number): string => text + ' '.repeat(width - widthOf(text));
  const [head, ...rows] = grid[0].map(
    (_, row) => `│ ${grid.map((cells, i) => pad(cells[row], widths[i])).join(' │ ')} │`,
  );
  return [rule('┌┬┐'), head, rule('├┼┤'), ...rows, rule('└┴┘')].join('\n');
}

function drawCollection(data: Map<unknown, unknown> | Set<unknown>, show: Show): string {
  const values = [...data.values()].map(show);
  const columns: Columns = new Map([['(iteration index)', values.map((_, row) => `${row}`)]]);
  if (data instanceof Map) columns.set('Key', [...data.keys()].map(show));
  return draw(columns.set('Values', values), data.size);
}

export function drawTable(data: object, only: string[] | undefined, show: Show): string {
  if (data instanceof Map || data instanceof Set) return drawCollection(data, show);
  const rows = Object.entries(data);
  // An object, for its order of keys: indexes first.
  const fields: Record<string, string[]> = Object.create(null);
  const values: string[] = [];
  for (const key of only ?? []) fields[key] = [];
  rows.forEach(([, item], row) => {
    if (!isObject(item)) return void (values[row] = show(item));
    for (const key of only ?? Object.keys(item)) {
      if (Object.hasOwn(item, key)) (fields[key] ??= [])[row] = show(item[key]);
    }
  });
  const columns: Columns = new Map([
    ['(index)', rows.map(([key]) => key)],
    ...Object.entries(fields),
  ]);
  if (values.length && !only) columns.set('Values', values);
  return draw(columns, rows.length);
}
