/** Recognises a program that failed in the browser because it needs the server's tools. */
import type { RunError } from 'hutch/browser';
import { server } from '../shared/server.ts';

const SERVER_MODULE = /\bws:[\w-]+|\bnode:fs\b/;

/** The namespace or module that the error is about, if only the server has it. */
export async function findServerTools(code: string, error: RunError): Promise<string | undefined> {
  if (!server.isPresent || !/^(Reference|Type|Syntax)?Error$/.test(error.name)) return undefined;
  const line = code.split('\n')[(error.line ?? 0) - 1] ?? '';
  const words = new Set(`${error.message} ${line}`.match(/[\p{ID_Continue}$]+/gu));
  const servers = await server.listServers().catch(() => []);
  const used = servers.find(({ namespace }) => words.has(namespace));
  return used?.namespace ?? SERVER_MODULE.exec(error.message)?.[0];
}
