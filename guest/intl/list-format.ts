import { icuText, type Formatted, type Handle } from './icu.ts';
import { Options, WIDTHS, type Resolved } from './options.ts';
import { Category, toParts, type Part } from './parts.ts';
import { resolveLocale } from './resolve.ts';

/** In the order of UListFormatterField. */
const PART_TYPES = ['literal', 'element'];

export class ListFormat {
  readonly #resolved: Resolved;
  readonly #handle: Handle;

  constructor(locales?: unknown, given?: unknown) {
    const options = new Options('ListFormat', given);
    const { locale } = resolveLocale(locales, options);
    const type = options.pick('type', ['conjunction', 'disjunction', 'unit']);
    const style = options.pick('style', WIDTHS);
    this.#resolved = { locale, type, style };
    this.#handle = icuText.openList(locale, type, style);
  }

  format(list?: Iterable<unknown>): string {
    return this.#format(list)[0];
  }

  formatToParts(list?: Iterable<unknown>): Part[] {
    return toParts(this.#format(list), Category.List, (id) => PART_TYPES[id]);
  }

  resolvedOptions(): Resolved {
    return { ...this.#resolved };
  }

  #format(list: Iterable<unknown> = []): Formatted {
    const items = [...list];
    const lengths = Int32Array.from(items, (item) => {
      if (typeof item === 'string') return item.length;
      throw new TypeError(`Iterable yielded ${String(item)} which is not a string`);
    });
    return icuText.formatList(this.#handle, items.join(''), lengths);
  }
}
