// What the core needs of the units that it loads on first use. They import the core, so it names
// none of their files. ../unit-contracts.ts checks that each provides what is declared here.

export interface ErrorReport {
  name: string;
  message: string;
  line?: number;
  column?: number;
  stack?: string;
}

interface Place {
  line: number;
  column: number;
}

/** A schema comes from a server, so any keyword may hold anything. A check that throws accepts. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Schema = any;

export interface InputRules {
  root: Schema;
  /** Every keyword counts, not only those about keys and types. */
  isFull: boolean;
  /** The input is known to hold no near miss of a key. */
  allowsUnknownKeys: boolean;
}

export interface UnreadContent {
  /** The blocks of each result, as JSON, in the order of arrival. */
  results: Record<number, { fn: string; json: ArrayBuffer } | undefined>;
  /** Also counts the results that there was no room to keep. */
  count: number;
}

export interface DroppedWork {
  /** Each error was made at the call, so that its stack shows the program's line. */
  calls: { fn: string; error: Error }[];
  timers: { delay: number; repeats: boolean }[];
}

export interface Units {
  console: {
    format(args: unknown[]): string;
    asJson(args: unknown[], maxBytes: number): unknown[] | undefined;
    methods: Record<string, (...args: never[]) => void>;
  };
  errors: {
    explain(error: Error): void;
    report(thrown: unknown): ErrorReport;
    readUnknown(holder: object, key: string, isSdk: boolean): undefined;
    formatStack(error: object, frames: string): string;
    placeInCode(refusal: Error): Place | undefined;
    syntaxError(message: string, place: Place): SyntaxError;
    setColumnMap(map: (line: number, column: number) => number): void;
  };
  freeze: { freezePrototypes(): void };
  'inline-modules': { defineModules(modules: Record<string, string>): void };
  input: { findFault(input: unknown, rules: InputRules, onlyKeys: boolean): string | undefined };
  leftovers: { describeLeftovers(work: DroppedWork, unread: UnreadContent): object };
  regional: { configureRegional(settings: { timeZone?: string; locale?: string }): void };
  session: { beginRun(): void };
  sources: { compileSource(text: string, name: string): object };
  values: {
    toPlain(value: object): unknown;
    toTagged(value: unknown): unknown;
    fromTagged(tree: unknown): unknown;
  };
}

export const lazyUnit = <Name extends keyof Units>(name: Name): Units[Name] => loadUnit(name);
