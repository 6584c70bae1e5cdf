// The project's Markdown, parsed.
import fs from 'node:fs';
import path from 'node:path';
import { marked } from 'marked';
import { root } from '../support/hutch.mjs';

const GENERATED = new Set(['.git', '.deps', 'build', 'dist', 'node_modules', '__pycache__']);

/** Every file below a folder of the repository, by its path from the root. */
export function filesIn(folder) {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    const isGenerated = GENERATED.has(entry.name) && name !== 'guest/build';
    if (isGenerated) return [];
    return entry.isDirectory() ? filesIn(name) : [name];
  });
}

export const read = (name) => fs.readFileSync(path.join(root, name), 'utf8');

class Page {
  #tokens = [];

  constructor(name) {
    this.name = name;
    marked.walkTokens(marked.lexer(read(name)), (token) => void this.#tokens.push(token));
  }

  /** Its tokens of these types, such as "link" or "codespan", in order. */
  all(...types) {
    return this.#tokens.filter((token) => types.includes(token.type));
  }
}

export const pages = filesIn('.')
  .filter((name) => name.endsWith('.md'))
  .map((name) => new Page(name));

/** `check` lists a page's faults. This gives them all, each with its page's name. */
export const faultsOf = (check) =>
  pages.flatMap((page) => check(page).map((fault) => `${page.name}: ${fault}`));
