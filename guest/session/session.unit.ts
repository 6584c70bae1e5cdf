// A session's variables. They are the properties of one object, which each run's body has as its
// outermost scope, through `with`. They are not globals, since the guest's own APIs use those.
import { setBodyRewriter, type BodyRewriter } from '../core/core.unit.ts';
import { FUNCTION_PREFIX, rewriteDeclarations, type Declarations } from './declarations.ts';

type Variables = Record<string, unknown>;
type Body = (variables: Variables, helpers: typeof HELPERS) => Promise<unknown>;

const variables: Variables = Object.create(null);
let runCount = 0;

/** The name may be a type's, so it is an error only to use it as a value. */
function bindMissing(name: string, message: string): void {
  Object.defineProperty(variables, name, {
    configurable: true,
    get(): never {
      throw new SyntaxError(message);
    },
    set: (value: unknown) => Object.defineProperty(variables, name, { value, writable: true }),
  });
}

const HELPERS = {
  /** `names` maps each variable to the export that it takes, or to null for the whole module. */
  bindImports(module: Variables, specifier: string, names: [string, string | null][]): void {
    for (const [variable, exported] of names) {
      if (exported === null) variables[variable] = module;
      else if (exported in module) variables[variable] = module[exported];
      else bindMissing(variable, `The module '${specifier}' has no export named '${exported}'`);
    }
  },
  bindFunction(name: string, declared: object): void {
    variables[name] = Object.defineProperty(declared, 'name', { value: name });
  },
};

/** It stands on the program's first line, so it has no line break. */
function prologueOf({ imports, functions }: Declarations): string {
  const text = JSON.stringify;
  const bindings = [
    ...imports.map(
      ({ specifier, names }) =>
        `$session.bindImports(await import(${text(specifier)}), ${text(specifier)}, ${text(names)});`,
    ),
    ...functions.map((name) => `$session.bindFunction(${text(name)}, ${FUNCTION_PREFIX}${name});`),
  ];
  return `(async function ($variables, $session) { with ($variables) {${bindings.join('')}`;
}

async function runBody(body: Body, declared: string[]): Promise<unknown> {
  const added = declared.filter((name) => !(name in variables));
  for (const name of added) variables[name] = undefined;
  try {
    return await body(variables, HELPERS);
  } catch (thrown) {
    // A declaration that the run did not reach must not hide a global, or pass for a variable.
    for (const name of added) if (variables[name] === undefined) delete variables[name];
    throw thrown;
  }
}

const rewriteBody: BodyRewriter = ({ code, outline }, ending) => {
  const declarations = rewriteDeclarations(code, outline);
  const { body, insertions, variables: declared, defaultName } = declarations;
  // The sort is stable, so the prologue stays first.
  const all = [[0, prologueOf(declarations)], ...insertions, ...(ending ? [ending] : [])];
  return {
    body,
    insertions: (all as typeof insertions).sort((a, b) => a[0] - b[0]),
    closing: `\n${defaultName ? `;return ${defaultName}` : ''}}})`,
    file: `run-${runCount}`,
    start: (evaluated) => runBody(evaluated as Body, declared),
  };
};

export function beginRun(): void {
  runCount++;
  setBodyRewriter(rewriteBody);
}
