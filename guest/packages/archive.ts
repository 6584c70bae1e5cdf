// What the linker is asked, and what it answers. src/providers/packages keeps both as they are.

/** A guest sees every package's files below this folder. */
export const PACKAGES_ROOT = '/node_modules/';
/** What a package's `browser` field puts in place of a module that it does without. */
export const EMPTY_MODULE = '/node_modules/.empty';

export interface Request {
  specifier: string;
  isRequire: boolean;
  /** For a specifier that a package computes as it runs: the file that does so. */
  from?: { chain: string[]; path: string };
}

/** Why something cannot be imported. It is thrown only if the import is reached. */
export interface Failure {
  name?: 'SyntaxError';
  code?: string;
  message: string;
}

/** The name of a file or of a Node module. */
export type Link = string | Failure;

export interface LinkedFile {
  /** Its package's position in the index. */
  package: number;
  /** From the package's folder. */
  path: string;
  isModule: boolean;
  /** Where each specifier that the file spells out leads. */
  links: [specifier: string, link: Link][];
}

export interface LinkedPackage {
  folder: string;
  /** The names that lead to it: a package of the config, a dependency of that, and so on. */
  chain: string[];
}

export interface Index {
  /** Of the source and the links, so it is the same on any machine and with any engine. */
  digest: string;
  entry: Link;
  packages: LinkedPackage[];
  /** In the order of their bytecode. */
  files: LinkedFile[];
}

/** `@acme/tax/rates` is `['@acme/tax', './rates']`. */
export function splitSpecifier(specifier: string): [name: string, subpath: string] {
  const name = specifier.split('/', specifier[0] === '@' ? 2 : 1).join('/');
  return [name, `.${specifier.slice(name.length)}`];
}
