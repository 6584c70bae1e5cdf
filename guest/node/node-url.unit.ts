// node:url: the URL classes, file URLs, and Node's legacy parser, which loads when it is called.
import { parser } from '../web/url/parser.ts';
import { URL, URLSearchParams } from '../web/url/url.unit.ts';
import { checkString, withCode, wrongType } from './errors.ts';

type Legacy = Record<string, (...args: unknown[]) => unknown>;

const legacyUnit = (): Legacy => loadUnit<{ default: Legacy }>('legacy-url').default;

const legacy =
  (name: string) =>
  (...args: unknown[]): unknown =>
    legacyUnit()[name](...args);

/** The legacy parser's class. */
function Url(): unknown {
  return Reflect.construct(legacyUnit().Url, []);
}
Object.defineProperty(Url, Symbol.hasInstance, {
  value: (value: unknown) => value instanceof legacyUnit().Url,
});

function domainToASCII(domain: string): string {
  if (!URL.canParse(`ws://${domain}`)) return '';
  const url = new URL('ws://x');
  url.hostname = domain;
  return url.hostname;
}

const domainToUnicode = (domain: string): string => parser.toUnicode(domainToASCII(domain));

function format(url: unknown, options?: { unicode?: boolean }): unknown {
  const text = legacy('format')(url, { ...options, unicode: false }) as string;
  if (!(url instanceof URL && options?.unicode)) return text;
  const hostStart = text.lastIndexOf(
    url.hostname,
    text.indexOf('/', url.protocol.length + 2) - url.hostname.length,
  );
  return text.slice(0, hostStart) + text.slice(hostStart).replace(url.hostname, domainToUnicode);
}

function pathToFileURL(path: string): URL {
  const { resolve } = loadUnit<typeof import('./node-path.unit.ts')>('node-path').default;
  const absolute = resolve(checkString('path', path));
  const whole = path.endsWith('/') && absolute !== '/' ? `${absolute}/` : absolute;
  const escape = (char: string): string => `%${char.charCodeAt(0).toString(16).toUpperCase()}`;
  return new URL(`file://${encodeURI(whole.toWellFormed()).replace(/[#?~]/g, escape)}`);
}

function fileURLToPath(given: string | URL): string {
  const url = typeof given === 'string' ? new URL(given) : given;
  if (!url?.href || !url.protocol)
    throw wrongType('path', 'of type string or an instance of URL', given);
  const refuse = (code: string, message: string): Error =>
    withCode(`ERR_INVALID_${code}`, new TypeError(message));
  if (url.protocol !== 'file:') throw refuse('URL_SCHEME', 'The URL must be of scheme file');
  if (url.hostname)
    throw refuse('FILE_URL_HOST', 'File URL host must be "localhost" or empty on linux');
  if (/%2f/i.test(url.pathname))
    throw refuse('FILE_URL_PATH', 'File URL path must not include encoded / characters');
  return decodeURIComponent(url.pathname);
}

function urlToHttpOptions(url: URL): object {
  const { port, auth, ...options } = legacy('urlToHttpOptions')(url) as Record<string, unknown>;
  return { __proto__: null, ...options, ...(url.port && { port }), ...(!!auth && { auth }) };
}

export default {
  URL,
  URLSearchParams,
  Url,
  domainToASCII,
  domainToUnicode,
  fileURLToPath,
  format,
  parse: legacy('parse'),
  pathToFileURL,
  resolve: legacy('resolve'),
  resolveObject: legacy('resolveObject'),
  urlToHttpOptions,
};
