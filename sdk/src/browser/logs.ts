/** A run's log. The Worker applies the log caps too, but the page cannot trust it to. */
import type { Caps, LogEntry } from '../core/types.ts';

/** By `log_level` of src/wire/numbers.ts. */
const LEVELS = ['log', 'info', 'warn', 'error', 'debug'] as const;

export class Logs {
  readonly entries: LogEntry[] = [];
  readonly #caps: Required<Caps>;
  #chars = 0;
  #droppedHere = 0;
  #droppedThere = 0;

  constructor(caps: Required<Caps>) {
    this.#caps = caps;
  }

  get dropped(): number {
    return this.#droppedHere + this.#droppedThere;
  }

  /** Gives a copy of the entry, unless it is dropped. */
  add(level: number, text: string, at: number): LogEntry | undefined {
    this.#chars += text.length;
    if (this.entries.length >= this.#caps.maxLogLines || this.#chars > this.#caps.maxLogChars) {
      this.#droppedHere++;
      return undefined;
    }
    const entry = { level: LEVELS[level] ?? 'log', text, at };
    this.entries.push(entry);
    return { ...entry };
  }

  recordDropped(count: number): void {
    this.#droppedThere = count;
  }
}
