/** The host's functions: checking their definitions, and calling one with a guest's input. */
import { describeIssues } from '../../../guest/input/issues.ts';
import { HutchError, checkKeys, invalidInput } from './errors.ts';
import { compileCheck, isStandard, toJsonSchema } from './schema.ts';
import type { Check, Schema, StandardSchema, Verdict } from './schema.ts';

/** What the caller said of a run, for its functions. */
export interface RunContext<Context = unknown> {
  /** The run's `context` option. The guest never sees it. */
  readonly context: Context;
  readonly tenant: string | undefined;
}

/** What a function's `approval` predicate gets beside the input. */
export interface GateContext<Context = unknown> extends RunContext<Context> {
  /** Aborted when the run no longer waits for this call. */
  readonly signal: AbortSignal;
  readonly runId: string;
  /** The same on every attempt at this call of this run: fit for an idempotency key. */
  readonly callId: string;
}

export interface CallContext<Context = unknown> extends GateContext<Context> {
  /** When the run's time is up, in milliseconds since 1970. */
  readonly deadline: number;
}

/** What a guest passes has no type until a schema has checked it. Annotate it as you see fit. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Untyped = any;

/** What `call` gets: the output of a Standard Schema, which alone has a type. */
type InputOf<Input> = Input extends StandardSchema<infer Checked> ? Checked : Untyped;
type ArgumentsOf<Input> =
  Input extends StandardSchema<infer List extends unknown[]> ? List : Untyped[];

/** The run's `context` has no type until you annotate it, as in `CallContext<User>`. */
export type HostFunction<Input = Untyped> = (
  this: CallContext<Untyped>,
  input: Input,
  context: CallContext<Untyped>,
) => unknown;

interface DefinitionOptions<Input = Schema> {
  /** A person must approve each call, or each for which this function gives anything but `false`. */
  approval?:
    | boolean
    | ((input: InputOf<Input>, context: GateContext<Untyped>) => boolean | Promise<boolean>);
  /** It changes nothing, so a retry calls it again. Any other function counts as an effect. */
  readOnly?: boolean;
  /** It has an effect, so each call is stored before it is sent and is never sent twice. */
  durable?: boolean;
  description?: string;
  /** Checked before the call. For a positional function, it describes the array of arguments. */
  input?: Input;
  /** For the declarations only. */
  output?: Schema;
}

interface SingleDefinition<Input> extends DefinitionOptions<Input> {
  call: HostFunction<InputOf<Input>>;
  positional?: false;
}

/** It gets all the guest's arguments, and its context as `this`. */
interface PositionalDefinition<Input> extends DefinitionOptions<Input> {
  call: (this: CallContext<Untyped>, ...args: ArgumentsOf<Input>) => unknown;
  positional: true;
}

export type FunctionDefinition<Input = Schema> =
  SingleDefinition<Input> | PositionalDefinition<Input>;

/** Naming `call` here keeps Function's own from hiding the types of a definition's parameters. */
interface BareFunction extends HostFunction {
  call?: object;
  positional?: false;
}

/** By dotted name: `orders.list` becomes `sdk.orders.list`. */
export type FunctionMap = Readonly<Record<string, BareFunction | FunctionDefinition>>;

/** A FunctionMap in which each `call` is typed by its own `input`. */
type TypedFunctionMap<Inputs> = {
  readonly [Name in keyof Inputs]: BareFunction | FunctionDefinition<Inputs[Name]>;
};

/** A function as an engine knows it. */
export interface FunctionSpec extends Omit<DefinitionOptions, 'approval' | 'input' | 'output'> {
  name: string;
  approval?: boolean;
  input?: unknown;
  output?: unknown;
  positional?: boolean;
  /** Its input keeps its structured-clone types. */
  clone: boolean;
}

const SWITCHES = ['durable', 'readOnly', 'positional'] as const;
const DEFINITION_KEYS = new Set([
  'call',
  'description',
  'approval',
  'input',
  'output',
  ...SWITCHES,
]);
const FORBIDDEN_PARTS = new Set(['', '__proto__', 'constructor', 'prototype']);

export function isFunctionName(name: string): boolean {
  return !name.split('.').some((part) => FORBIDDEN_PARTS.has(part));
}

function findFault(definition: FunctionDefinition): string | undefined {
  if (typeof definition.call !== 'function') return 'call must be a function';
  if (typeof (definition.description ?? '') !== 'string') return 'description must be a string';
  if (!['boolean', 'function'].includes(typeof (definition.approval ?? false))) {
    return 'approval must be true or false, or a function';
  }
  if (definition.readOnly && definition.durable) return 'it cannot be both readOnly and durable';
  for (const key of SWITCHES) {
    if (typeof (definition[key] ?? false) !== 'boolean') return `${key} must be true or false`;
  }
  for (const key of ['input', 'output'] as const) {
    const schema = definition[key] ?? true;
    const isJsonSchema =
      typeof schema === 'boolean' || (typeof schema === 'object' && !Array.isArray(schema));
    if (!isJsonSchema && !isStandard(schema)) return `${key} must be a JSON or Standard Schema`;
  }
}

export class DefinedFunction {
  readonly name: string;
  readonly definition: Readonly<FunctionDefinition>;
  /** A JSON Schema can vouch only for JSON, so such a function's input comes as JSON. */
  readonly clones: boolean;
  #check: Check | undefined;

  constructor(name: string, given: FunctionMap[string]) {
    const definition: FunctionDefinition = typeof given === 'function' ? { call: given } : given;
    checkKeys(definition, DEFINITION_KEYS, 'InvalidFunction', `function "${name}"`);
    const fault = isFunctionName(name)
      ? findFault(definition)
      : 'no part of a name may be empty, __proto__, constructor or prototype';
    if (fault) throw new HutchError('InvalidFunction', `function "${name}": ${fault}`);
    this.name = name;
    this.definition = { ...definition };
    this.clones = definition.input == null || isStandard(definition.input);
  }

  get spec(): FunctionSpec {
    const { description, approval, durable, readOnly, positional, input, output } = this.definition;
    return {
      name: this.name,
      description,
      approval: typeof approval === 'function' || approval,
      durable,
      readOnly,
      positional,
      clone: this.clones,
      input: toJsonSchema(input, 'input'),
      output: toJsonSchema(output, 'output'),
    };
  }

  /** Returns or throws what the function does. No promise is made unless one of them makes it. */
  invoke(input: unknown, context: CallContext): unknown {
    const conclude = (verdict: Verdict): unknown => {
      if (verdict.issues) throw invalidInput(this.name, describeIssues(verdict.issues));
      return this.#call(verdict.value, context);
    };
    const verdict = this.check(input);
    if (!(verdict instanceof Promise)) return conclude(verdict);
    return verdict.then((settled) => {
      context.signal.throwIfAborted();
      return conclude(settled);
    });
  }

  /** The input as `call` would get it, or the schema's objections. */
  check(input: unknown): Verdict | Promise<Verdict> {
    if (this.definition.input == null) return { value: input };
    const check = (this.#check ??= compileCheck(this.definition.input));
    const verdict = check(input);
    if (input !== undefined) return verdict;
    // `orders.list()` is how one writes `orders.list({})`.
    const orEmpty = (first: Verdict): ReturnType<Check> => (first.issues ? check({}) : first);
    return verdict instanceof Promise ? verdict.then(orEmpty) : orEmpty(verdict);
  }

  #call(input: unknown, context: CallContext): unknown {
    const { call, positional } = this.definition;
    if (!positional) return Reflect.apply(call, context, [input, context]);
    if (!Array.isArray(input)) throw new TypeError(`${this.name} takes a list of arguments`);
    return Reflect.apply(call, context, input);
  }
}

export interface FunctionLookup {
  get(name: string): DefinedFunction | undefined;
}

/** A checked, unchanging set of functions. Make one with `defineFunctions`. */
export class Functions {
  readonly #byName = new Map<string, DefinedFunction>();
  #signature: string | undefined;
  /** Whether any function's `approval` is a predicate. */
  readonly hasPredicates: boolean = false;

  constructor(map: FunctionMap) {
    if (Object.prototype.toString.call(map) !== '[object Object]') {
      throw new HutchError('InvalidFunction', 'functions must be an object, keyed by name');
    }
    for (const [name, given] of Object.entries(map)) {
      this.#byName.set(name, new DefinedFunction(name, given));
      this.hasPredicates ||= typeof (given as FunctionDefinition).approval === 'function';
    }
  }

  get size(): number {
    return this.#byName.size;
  }

  get(name: string): DefinedFunction | undefined {
    return this.#byName.get(name);
  }

  /** A JSON array of FunctionSpec. Sets that differ only in their closures share one. */
  get signature(): string {
    return (this.#signature ??= JSON.stringify(Array.from(this.#byName.values(), (fn) => fn.spec)));
  }
}

const NONE = new Functions({});

export function defineFunctions<Inputs extends Record<string, unknown>>(
  map: TypedFunctionMap<Inputs>,
): Functions;
export function defineFunctions(map?: FunctionMap | Functions): Functions;
export function defineFunctions(map: FunctionMap | Functions = NONE): Functions {
  return map instanceof Functions ? map : new Functions(map);
}
