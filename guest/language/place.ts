// Lines and columns, both counted from 1.

export interface Place {
  line: number;
  column: number;
}

export function placeAt(text: string, offset: number): Place {
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: lines[lines.length - 1].length + 1 };
}

/** The engine counts a column in code points. */
export function offsetOfEnginePlace(text: string, { line, column }: Place): number {
  let offset = 0;
  for (let i = 1; i < line; i++) offset = text.indexOf('\n', offset) + 1;
  for (let i = 1; i < column; i++) offset += text.codePointAt(offset)! > 0xffff ? 2 : 1;
  return offset;
}
