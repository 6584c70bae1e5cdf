/** Syntax colours, for the editors and for code that is only shown. */
import { typescriptLanguage } from '@codemirror/lang-javascript';
import { highlightCode, tagHighlighter, tags } from '@lezer/highlight';
import { element } from './dom.ts';
import { revealed } from './text.ts';

export const TOKEN_COLOURS = [
  { color: 'var(--keyword)', tag: tags.keyword },
  { color: 'var(--string)', tag: [tags.string, tags.regexp] },
  { color: 'var(--literal)', tag: [tags.number, tags.bool, tags.null, tags.typeName] },
  {
    color: 'var(--callee)',
    tag: [tags.function(tags.propertyName), tags.function(tags.variableName)],
  },
  { color: 'var(--muted)', tag: tags.comment },
];

/** Longer text is shown whole, without colour. */
const MAX_COLOURED_CHARS = 20_000;
const colours = tagHighlighter(TOKEN_COLOURS.map(({ tag, color }) => ({ tag, class: color })));
const PARSERS = {
  program: typescriptLanguage.parser,
  value: typescriptLanguage.parser.configure({ top: 'SingleExpression' }),
};

export function codeBlock(text: string, kind: keyof typeof PARSERS): HTMLElement {
  const block = element('pre.code');
  block.tabIndex = 0;
  if (text.length > MAX_COLOURED_CHARS) {
    block.append(revealed(text));
    return block;
  }
  const putText = (token: string, colour: string): void => {
    const span = element('span', revealed(token));
    span.style.color = colour.split(' ').at(-1) ?? '';
    block.append(span);
  };
  highlightCode(text, PARSERS[kind].parse(text), colours, putText, () => block.append('\n'));
  return block;
}
