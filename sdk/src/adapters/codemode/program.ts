/** The guest's half of the executor: a program that defines the providers, and then runs the code. */
import type { Connector, Provider } from './bridge.ts';
import { normalize } from './normalize.ts';

/** The key of what stands in JSON for bytes, which travel beside it. */
export const BYTES_KEY = '__hutch_bytes__';

/**
 * A namespace is a proxy, since an unknown tool must fail when it is called and not when it is
 * read, and a connector's methods are not known at all. What a prelude assigns to it wins.
 */
const RUNTIME = `const __hutch = (() => {
  const bridge = sdk.__hutch;
  let open = 0;
  const track = (call) => {
    open++;
    const ended = () => open--;
    call.then(ended, ended);
    return call;
  };
  const toJson = (args) => {
    const bytes = [];
    const text = JSON.stringify(args, function (key, value) {
      const raw = this[key];
      const isBytes = raw instanceof ArrayBuffer || ArrayBuffer.isView(raw);
      return isBytes ? { ${BYTES_KEY}: bytes.push(raw) - 1 } : value;
    });
    return { text, bytes };
  };
  const namespace = (hasThen, invoke) => new Proxy({}, {
    get(own, key) {
      if (Object.hasOwn(own, key)) return own[key];
      if (typeof key !== 'string' || (key === 'then' && !hasThen)) return undefined;
      return (...args) => track((async () => invoke(key, args))());
    },
  });
  const write = (level) => (...args) => console[level](args.map(String).join(' '));
  return {
    console: { __proto__: console, log: write('log'), warn: write('warn'), error: write('error') },
    provider: (name, hasThen) =>
      namespace(hasThen, (tool, args) => bridge.callTool({ name, tool, args: toJson(args) })),
    connector: (name) =>
      namespace(false, (method, args) => bridge.callConnector({ name, method, input: args[0] })),
    finish(result) {
      if (open > 0) bridge.failOpenCalls().catch(() => {});
      return [result];
    },
  };
})();`;

/** Its value is `[result]`, which keeps `undefined` apart from `null`. */
export function buildProgram(
  code: string,
  providers: Provider[],
  connectors: Connector[],
  modules: Record<string, string>,
): string {
  const declareProvider = ({ name, fns }: Provider): string =>
    `const ${name} = __hutch.provider('${name}', ${Object.hasOwn(fns, 'then')});`;
  return [
    RUNTIME,
    Object.keys(modules).length ? `hutch.defineModules(${JSON.stringify(modules)});` : '',
    '{',
    'const console = __hutch.console;',
    ...providers.map(declareProvider),
    ...connectors.map(({ name }) => `const ${name} = __hutch.connector('${name}');`),
    ...providers.map(({ prelude }) => prelude ?? ''),
    `;return __hutch.finish(await (${normalize(code)}\n)());`,
    '}',
  ].join('\n');
}
