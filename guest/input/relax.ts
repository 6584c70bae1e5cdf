// Reduces a server's schema to what it says about keys and types. Servers often take more than their
// schemas allow, so hutch refuses only input that is plainly wrong, and leaves the rest to them.
import { resolveRef, type Schema } from '../core/core.unit.ts';

const TYPES = ['array', 'boolean', 'integer', 'null', 'number', 'object', 'string'];
/** Many servers convert "7" to a number, and read null as a key that is left out. */
const NUMERIC_TEXT = { type: 'string', pattern: '^-?\\d+(\\.\\d+)?$' };
const NULL = { type: 'null' };

const unless = (exempt: Schema, schema: Schema): Schema => ({ if: exempt, else: schema });
const mapValues = (object: object, map: (value: Schema, key: string) => Schema): Schema =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

function relaxType({ type }: Schema): Schema {
  const types = [type].flat();
  if (!types.length || !types.every((name) => TYPES.includes(name))) return true;
  const isNumeric = types.includes('number') || types.includes('integer');
  return isNumeric ? unless(NUMERIC_TEXT, { type: types }) : { type: types };
}

/** References are resolved in the result, which is therefore cyclic if the schema is recursive. */
export function keysAndTypesOf(root: Schema): Schema {
  const relaxed = new Map<Schema, Schema>();
  // Up to draft 7, the keywords beside a reference are ignored.
  const isOldDraft = String(root.$schema).includes('draft-0');
  // Conditions are dropped, and with them the keys that they would have evaluated.
  const hasConditions = /"(?:if|dependentSchemas|dependencies)":/.test(JSON.stringify(root));

  function hasDefault(schema: Schema): boolean {
    if (typeof schema !== 'object' || schema === null) return false;
    return 'default' in schema || (schema.$ref && hasDefault(resolveRef(root, schema.$ref)));
  }

  function relaxKeys(schema: Schema): Schema {
    const { properties = {}, patternProperties = {}, additionalProperties } = schema;
    const listed: string[] = Array.isArray(schema.required) ? schema.required : [];
    const required = listed.filter((key) => !hasDefault(properties[key]));
    const relaxField = (field: Schema, key: string): Schema =>
      required.includes(key) ? relax(field) : unless(NULL, relax(field));
    return {
      required,
      properties: {
        ...Object.fromEntries(listed.map((key) => [key, true])),
        ...mapValues(properties, relaxField),
      },
      patternProperties: mapValues(patternProperties, relax),
      additionalProperties:
        additionalProperties === undefined ? undefined : relax(additionalProperties),
      unevaluatedProperties:
        schema.unevaluatedProperties === false && !hasConditions ? false : undefined,
      propertyNames: schema.propertyNames,
    };
  }

  function relaxItems({ prefixItems, items }: Schema): Schema {
    if (Array.isArray(items)) return { prefixItems: items.map(relax) };
    return { prefixItems: prefixItems?.map(relax), items: relax(items) };
  }

  function relax(schema: Schema): Schema {
    if (typeof schema !== 'object' || schema === null) return schema !== false;
    if (relaxed.has(schema)) return relaxed.get(schema);
    const result = {};
    relaxed.set(schema, schema.nullable === true ? unless(NULL, result) : result);
    const referred = schema.$ref ? [relax(resolveRef(root, schema.$ref))] : [];
    if (schema.$ref && isOldDraft) {
      Object.assign(result, { allOf: referred });
    } else {
      // With its values and ranges gone, more than one branch of a `oneOf` may fit.
      const choices = [schema.anyOf, schema.oneOf].filter((branches) => branches?.length);
      const allOf = [relaxType(schema), ...referred, ...(schema.allOf ?? []).map(relax)];
      allOf.push(...choices.map((branches) => ({ anyOf: branches.map(relax) })));
      Object.assign(result, { allOf }, relaxKeys(schema), relaxItems(schema));
    }
    return relaxed.get(schema);
  }

  return relax(root);
}
