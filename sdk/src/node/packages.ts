/** Where an application's npm packages are. */
import fs from 'node:fs';
import path from 'node:path';

/** The names of installed packages, and optionally the folder whose node_modules has them. */
export type Packages = readonly string[] | { names: readonly string[]; folder?: string };

function isInstalled(name: unknown, folder: string): boolean {
  if (fs.existsSync(path.join(folder, 'node_modules', String(name), 'package.json'))) return true;
  const parent = path.dirname(folder);
  return parent !== folder && isInstalled(name, parent);
}

/** A service often runs in another folder than its own, so its main file's folder comes first. */
export function besideApplication(packages: Packages | undefined): Packages | undefined {
  const main = process.argv[1];
  if (!Array.isArray(packages) || !main || !fs.existsSync(main)) return packages;
  const real = fs.realpathSync(main);
  const folder = fs.statSync(real).isDirectory() ? real : path.dirname(real);
  return packages.every((name) => isInstalled(name, folder))
    ? { names: packages, folder }
    : packages;
}
