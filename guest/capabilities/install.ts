// The part of the capabilities that is in the boot heap. The rest loads when an import needs it.
import { addModuleSource } from '../core/core.unit.ts';

const unit = (): typeof import('./capabilities.unit.ts') => loadUnit('capabilities');

/** Call it after the built-in modules have been added, so that importing them loads no more. */
export function installCapabilities(): void {
  addModuleSource({
    resolve: (specifier, referrer, isRequire) => unit().resolve(specifier, referrer, isRequire),
    load: (name) => unit().load(name),
    list: () => unit().list(),
  });
}
