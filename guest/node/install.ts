// The part of Node's modules that is in the boot heap.
import { addModuleSource, defineLazyGlobals } from '../core/core.unit.ts';

const unit = (): typeof import('./node-modules.unit.ts') => loadUnit('node-modules');

export function installNodeModules(): void {
  defineLazyGlobals('buffer-class', ['Buffer']);
  addModuleSource({
    resolve: (specifier, referrer) => unit().resolve(specifier, referrer),
    load: (name) => unit().load(name),
    list: () => unit().list(),
  });
}
