// `using` declarations in a worker's modules, which the engine lacks.
import { defineHidden } from '../core/core.unit.ts';
import { Resources } from '../language/disposal.unit.ts';
import { parseProgram } from '../language/parser.unit.ts';
import { lowerUsing, RESOURCES_CLASS } from '../language/using.ts';

defineHidden(globalThis, RESOURCES_CLASS, Resources);

/** Undefined if they are not what is wrong with it, or if one is at its top level. */
export function withoutUsing(source: string): string | undefined {
  try {
    const isAtTop = parseProgram(source).body.some(
      (node) => node.type === 'VariableDeclaration' && node.kind.endsWith('using'),
    );
    return isAtTop ? undefined : lowerUsing(source)?.code;
  } catch {
    return undefined;
  }
}
