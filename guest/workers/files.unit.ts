// The modules of a parent, which `hutch dev` reads from the project's folder as they are imported.
import { frame_flag, frame_kind } from '../../src/wire/numbers.ts';
import { host } from '../core/core.unit.ts';
import { strip } from '../language/sources.unit.ts';
import { resolve as resolveNode } from '../node/node-modules.unit.ts';
import type { Module } from './modules.ts';
import type { Features } from './rpc/features.ts';
import { type ModuleKind } from './rpc/protocol.ts';

const enum Wanted {
  File,
  Package,
}

const ENDINGS = ['', '.ts', '.js', '.mts', '.mjs', '.json', '/index.ts', '/index.js'];
// prettier-ignore
const KINDS: Record<string, ModuleKind | undefined> = {
  js: 'js', mjs: 'js', ts: 'js', mts: 'js', cjs: 'cjs', json: 'json',
  txt: 'text', html: 'text', sql: 'text', bin: 'data',
};

function ask(wanted: Wanted, name: string): { found: boolean; bytes: ArrayBuffer } {
  host.send(frame_kind.FRAME_MODULE, 0, 0, wanted, undefined, name.slice(0, 1000));
  const { flags, bytes = new ArrayBuffer(0) } = host.awaitReply();
  return { found: !(flags & frame_flag.FRAME_IS_ERROR), bytes };
}

function read(name: string): Module | undefined {
  const ending = name.slice(name.lastIndexOf('.') + 1);
  const kind = Object.hasOwn(KINDS, ending) ? KINDS[ending] : undefined;
  const reply = kind && ask(Wanted.File, name);
  if (!reply || !reply.found) return undefined;
  if (kind === 'data') return { kind, content: reply.bytes };
  const text = host.decodeText(reply.bytes).replace(/^\ufeff/, '');
  return { kind, content: ending.endsWith('ts') ? strip(text, name) : text };
}

/** `path` is where the specifier leads, if within the folder. Adds the file to `modules`. */
export function find(
  specifier: string,
  path: string | undefined,
  modules: Map<string, Module>,
  features: Features,
): string | undefined {
  if (/^(node|cloudflare):/.test(specifier) || (features.node && resolveNode(specifier)))
    return undefined;
  if (path === undefined || !/^\.{0,2}(\/|$)/.test(specifier))
    throw new Error(host.decodeText(ask(Wanted.Package, specifier).bytes));

  // TypeScript has its files imported by the names that they would be compiled to.
  const names = [...ENDINGS.map((ending) => path + ending), path.replace(/\.(m?)js$/, '.$1ts')];
  return names
    .map((name) => name.replace(/^\//, ''))
    .find((name) => {
      const module = modules.get(name) ?? read(name);
      return module && modules.set(name, module);
    });
}
