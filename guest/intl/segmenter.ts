import { icuText, type Handle } from './icu.ts';
import { Options, type Resolved } from './options.ts';
import { resolveLocale } from './resolve.ts';

interface Segment {
  segment: string;
  index: number;
  input: string;
  isWordLike?: boolean;
}

class Segments {
  readonly #input: string;
  /** Where each segment ends: negated, if it is a word. */
  readonly #ends: number[];
  readonly #byWord: boolean;

  constructor(input: string, ends: number[], byWord: boolean) {
    this.#input = input;
    this.#ends = ends;
    this.#byWord = byWord;
  }

  containing(index: unknown): Segment | undefined {
    const wanted = Math.trunc(+(index as number)) || 0;
    if (wanted < 0 || wanted >= this.#input.length) return undefined;
    let low = 0;
    for (let high = this.#ends.length - 1; low < high;) {
      const middle = (low + high) >> 1;
      if (Math.abs(this.#ends[middle]) > wanted) high = middle;
      else low = middle + 1;
    }
    return this.#at(low);
  }

  *[Symbol.iterator](): Iterator<Segment> {
    for (let place = 0; place < this.#ends.length; place++) yield this.#at(place);
  }

  #at(place: number): Segment {
    const input = this.#input;
    const index = place ? Math.abs(this.#ends[place - 1]) : 0;
    const end = this.#ends[place];
    const segment: Segment = { segment: input.slice(index, Math.abs(end)), index, input };
    if (this.#byWord) segment.isWordLike = end < 0;
    return segment;
  }
}

export class Segmenter {
  readonly #resolved: Resolved;
  readonly #handle: Handle;

  constructor(locales?: unknown, given?: unknown) {
    const options = new Options('Segmenter', given);
    const { locale } = resolveLocale(locales, options);
    const granularity = options.pick('granularity', ['grapheme', 'word', 'sentence']);
    this.#resolved = { locale, granularity };
    this.#handle = icuText.openSegmenter(locale, granularity);
  }

  segment(input: unknown): Segments {
    const text = `${input}`;
    const byWord = this.#resolved.granularity === 'word';
    return new Segments(text, icuText.segment(this.#handle, text), byWord);
  }

  resolvedOptions(): Resolved {
    return { ...this.#resolved };
  }
}
