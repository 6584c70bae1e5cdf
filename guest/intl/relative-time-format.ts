import { icuLocale, icuNumber, type Formatted, type Handle } from './icu.ts';
import { numberPartType } from './number-format.ts';
import { Options, WIDTHS, type Resolved } from './options.ts';
import { Category, toParts, type Part } from './parts.ts';
import { numberingKeyword, resolveLocale } from './resolve.ts';

const UNITS = ['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'];

function singular(unit: unknown): string {
  const text = `${unit}`;
  const found = UNITS.find((name) => text === name || text === `${name}s`);
  if (!found) throw new RangeError(`Invalid unit argument for format() '${text}'`);
  return found;
}

export class RelativeTimeFormat {
  readonly #resolved: Resolved;
  readonly #handle: Handle;

  constructor(locales?: unknown, given?: unknown) {
    const options = new Options('RelativeTimeFormat', given);
    const { locale, full } = resolveLocale(locales, options, [numberingKeyword(options)]);
    const style = options.pick('style', WIDTHS);
    const numeric = options.pick('numeric', ['always', 'auto']);
    this.#resolved = { locale, style, numeric, numberingSystem: icuLocale.numberingSystem(full) };
    this.#handle = icuNumber.openRelative(full, style);
  }

  format(value: unknown, unit: unknown): string {
    return this.#format(value, singular(unit))[0];
  }

  formatToParts(value: unknown, given: unknown): Part[] {
    const unit = singular(given);
    const parts = toParts(this.#format(value, unit), Category.Number, numberPartType);
    return parts.map((part) => (part.type === 'literal' ? part : { ...part, unit }));
  }

  resolvedOptions(): Resolved {
    return { ...this.#resolved };
  }

  #format(value: unknown, unit: string): Formatted {
    const amount = +(value as number);
    if (!Number.isFinite(amount)) throw new RangeError(`Invalid time value: ${amount}`);
    const numeric = this.#resolved.numeric === 'always';
    return icuNumber.formatRelative(this.#handle, amount, unit, numeric);
  }
}
