// Reading a constructor's options, with the messages that Node gives.

export type Resolved = Record<string, unknown>;

export const WIDTHS = ['long', 'short', 'narrow'];

export class Options {
  readonly #owner: string;
  readonly #given: Record<string, unknown>;

  constructor(owner: string, given: unknown) {
    if (given === null) throw new TypeError(`The options of Intl.${owner} cannot be null`);
    this.#owner = owner;
    this.#given = given === undefined ? Object.create(null) : Object(given);
  }

  raw(key: string): unknown {
    return this.#given[key];
  }

  text(key: string): string | undefined {
    const value = this.#given[key];
    return value === undefined ? undefined : `${value}`;
  }

  flag(key: string): boolean | undefined {
    const value = this.#given[key];
    return value === undefined ? undefined : Boolean(value);
  }

  choice(key: string, choices: string[]): string | undefined {
    const value = this.text(key);
    if (value === undefined || choices.includes(value)) return value;
    throw this.outOfRange(key, value);
  }

  /** Like `choice`, with the first choice as the default. */
  pick(key: string, choices: string[]): string {
    return this.choice(key, choices) ?? choices[0];
  }

  integer(key: string, least: number, most: number): number | undefined {
    const given = this.#given[key];
    if (given === undefined) return undefined;
    const value = +(given as number);
    if (value >= least && value <= most) return Math.floor(value);
    throw new RangeError(`${key} value is out of range.`);
  }

  outOfRange(key: string, value: string): RangeError {
    return new RangeError(
      `Value ${value} out of range for Intl.${this.#owner} options property ${key}`,
    );
  }
}

/** What `resolvedOptions` gives: a copy without the options that do not apply. */
export const withoutUndefined = (resolved: Resolved): Resolved =>
  Object.fromEntries(Object.entries(resolved).filter(([, value]) => value !== undefined));
