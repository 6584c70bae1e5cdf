// Removes a Markdown fence, a shebang and a byte order mark. Lines and columns stay as they were.

const LANGUAGE = /(?:[cm]?[jt]sx?|javascript|typescript|node)\b/iy;
const OPENING = /`{3,}|~{3,}/y;
const REST_OF_LINE = /[ \t]*[\w+-]*(?:[ \t]+\w+=\S+)*[ \t]*\r?(?=\n)/y;

const blank = (text: string, start: number, end: number): string =>
  text.slice(0, start) + ' '.repeat(end - start) + text.slice(end);

function lengthAt(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.exec(text)?.[0].length ?? 0;
}

/** The first place from `at` that is neither white space nor a comment. */
function skipComments(text: string, at: number): number {
  for (;;) {
    at += lengthAt(/\s*/y, text, at);
    const closer = text.startsWith('//', at) ? '\n' : text.startsWith('/*', at) ? '*/' : undefined;
    if (!closer) return at;
    const end = text.indexOf(closer, at + 2);
    if (end < 0) return text.length;
    at = end + closer.length;
  }
}

function removeFence(text: string): string {
  const start = skipComments(text, 0);
  const fence = text.slice(start, start + lengthAt(OPENING, text, start));
  if (!fence) return text;
  const info = start + fence.length;
  const body = info + (lengthAt(REST_OF_LINE, text, info) || lengthAt(LANGUAGE, text, info));

  // The first fence that only comments follow is the closing one.
  for (let at = text.indexOf(fence, body); at >= 0;) {
    const end = at + lengthAt(OPENING, text, at);
    if (skipComments(text, end) === text.length) return blank(blank(text, at, end), start, body);
    at = text.indexOf(fence, end);
  }
  // Without one, tildes are an operator.
  return fence[0] === '`' ? blank(text, start, body) : text;
}

function removeShebang(text: string): string {
  const start = lengthAt(/\s*/y, text, 0);
  return text.startsWith('#!', start) ? `${text.slice(0, start)}//${text.slice(start + 2)}` : text;
}

export function unwrap(text: string): string {
  const unmarked = text[0] === '\uFEFF' ? text.slice(1) : text;
  return removeShebang(removeFence(removeShebang(unmarked)));
}
