/** Comments made from a schema's text, which must not be able to end the comment. */
import { byteLength, prefix } from '../text.ts';

const INVISIBLE =
  /[\p{Cc}\p{Cs}\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb\u{e0000}-\u{e01ef}]/gu;

export const indent = (level: number): string => '  '.repeat(level);

function escape(character: string): string {
  const digits = character.codePointAt(0)!.toString(16);
  return digits.length > 4 ? `\\u{${digits}}` : `\\u${digits.padStart(4, '0')}`;
}

/** The text with its spaces collapsed and its invisible characters shown, cut to `limit` bytes. */
export function tidy(text: string, limit: number, keepLines = false): string {
  const whole = (keepLines ? text.split('\n') : [text])
    .map((line) =>
      line
        .split(/[ \t-\r]+/)
        .filter(Boolean)
        .join(' ')
        .replace(INVISIBLE, escape),
    )
    .filter(Boolean)
    .join('\n');
  const kept = prefix(whole, limit);
  if (kept === whole) return whole;
  const words = kept.slice(0, Math.max(kept.lastIndexOf(' '), 0));
  return `${byteLength(words) > limit / 2 ? words : kept}…`;
}

/** Tidy text as a JSDoc block on lines of its own. Empty text gives none. */
export function block(text: string, level: number): string {
  if (!text) return '';
  const margin = indent(level);
  const body = text.replaceAll('*/', '*\\/').replaceAll('\n', `\n${margin} * `);
  return `${margin}/** ${body}${text.includes('\n') ? `\n${margin}` : ''} */\n`;
}
