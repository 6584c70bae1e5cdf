// Turns ICU's nested fields into the flat lists that `formatToParts` gives.
import type { Formatted } from './icu.ts';

export interface Part {
  type: string;
  value: string;
  source?: string;
  unit?: string;
}

/** Of UFieldCategory. Those from `Span` on mark which end of a range a stretch belongs to. */
export const Category = { Date: 1, Number: 2, List: 3, Span: 0x1000 } as const;

export interface Field {
  category: number;
  id: number;
  start: number;
  end: number;
}

export function fieldsOf(formatted: Formatted): Field[] {
  const fields: Field[] = [];
  for (let i = 1; i < formatted.length; i += 4) {
    const [category, id, start, end] = formatted.slice(i, i + 4) as number[];
    fields.push({ category, id, start, end });
  }
  return fields;
}

/** Each character belongs to the shortest field that covers it. */
function innermost(fields: Field[], length: number): (Field | undefined)[] {
  const owners = new Array<Field | undefined>(length).fill(undefined);
  for (const field of fields.sort((a, b) => b.end - b.start - (a.end - a.start))) {
    owners.fill(field, field.start, field.end);
  }
  return owners;
}

const SOURCES = ['startRange', 'endRange'];

export function toParts(
  formatted: Formatted,
  category: number,
  typeOf: (id: number, value: string) => string,
  isRange = false,
): Part[] {
  const text = formatted[0];
  const fields = fieldsOf(formatted);
  const owners = innermost(
    fields.filter((field) => field.category === category),
    text.length,
  );
  const spans = fields.filter((field) => isRange && field.category >= Category.Span);
  const parts: Part[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    const owner = owners[start];
    while (end < text.length && owners[end] === owner) end++;
    const value = text.slice(start, end);
    const part: Part = { type: owner ? typeOf(owner.id, value) : 'literal', value };
    if (isRange) {
      const span = spans.find((field) => field.start <= start && end <= field.end);
      part.source = span ? SOURCES[span.id] : 'shared';
    }
    parts.push(part);
  }
  return parts;
}
