// The URL classes, and Node's older functions, which load when one is called.
import { parse, parser } from '../web/url/parts.ts';
import { URL, URLSearchParams } from '../web/url/url.unit.ts';

type Legacy = Record<string, (...args: unknown[]) => unknown>;

const legacy =
  (name: string) =>
  (...args: unknown[]): unknown =>
    loadUnit<{ default: Legacy }>('legacy-url').default[name](...args);

const domainToASCII = (domain: string): string =>
  parse(`ws://${domain}`) ? parser().assign('ws://x', 'hostname', `${domain}`).hostname : '';

const domainToUnicode = (domain: string): string =>
  loadUnit<typeof import('../web/url/idna.unit.ts')>('idna').toUnicode(domainToASCII(domain))
    .domain;

function format(url: unknown, options?: { unicode?: boolean }): unknown {
  const text = legacy('format')(url, { ...options, unicode: false }) as string;
  if (!(url instanceof URL && options?.unicode)) return text;
  const hostStart = text.lastIndexOf(
    url.hostname,
    text.indexOf('/', url.protocol.length + 2) - url.hostname.length,
  );
  return text.slice(0, hostStart) + text.slice(hostStart).replace(url.hostname, domainToUnicode);
}

export default {
  URL,
  URLSearchParams,
  domainToASCII,
  domainToUnicode,
  format,
  fileURLToPath: legacy('fileURLToPath'),
  parse: legacy('parse'),
  pathToFileURL: legacy('pathToFileURL'),
  resolve: legacy('resolve'),
  urlToHttpOptions: legacy('urlToHttpOptions'),
};
