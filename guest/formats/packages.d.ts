// What is used of packages that come without types.

declare module 'js-yaml' {
  interface Schema {
    extend(definition: { implicit: unknown[] }): Schema;
  }
  export const CORE_SCHEMA: Schema;
  export const types: { merge: unknown };
  export function load(text: string, options: { schema: Schema; json: boolean }): unknown;
  export class YAMLException extends Error {
    reason: string;
    mark?: { line: number; column: number };
  }
}
