/** JSON Schema to TypeScript. What cannot be said is `unknown`. */
import { byteLength } from '../text.ts';
import { block, indent, tidy } from './comments.ts';
import { isIdentifier } from './names.ts';
import { resolve, type Aliases, type Reference } from './references.ts';

type Keywords = Record<string, unknown>;

/** The forms of a type, in order of how tightly each binds. */
enum Form {
  Unknown,
  Union,
  Intersection,
  Atom,
}

interface Type {
  text: string;
  form: Form;
}

interface Place {
  level: number;
  /** How many objects are around this place. */
  depth: number;
  /** How many schemas of any kind are around this place. */
  nesting: number;
  inAlias?: boolean;
  /** Within an alias and outside any object or array, where a cycle is an error. */
  atAliasTop?: boolean;
}

const MAX_DEPTH = 24;
const MAX_NESTING = 96;
const MAX_COMMENT_BYTES = 4000;
const MAX_ENUM_BYTES = 64 * 1024;
const MAX_LITERAL_BYTES = 256;
const MAX_TAG_BYTES = 60;
const MAX_PATTERN_BYTES = 300;
const TAGS = [
  ...['format', 'minimum', 'exclusiveMinimum', 'maximum', 'exclusiveMaximum', 'multipleOf'],
  ...['minLength', 'maxLength', 'minItems', 'maxItems', 'uniqueItems'],
  ...['minProperties', 'maxProperties', 'default', 'pattern'],
];
const UNKNOWN: Type = { text: 'unknown', form: Form.Unknown };

/** The types that the keyword `instanceof` can name, since values.md lets them cross. */
const CLASSES = new Map<unknown, string>([
  ['Date', 'Date'],
  ['BigInt', 'bigint'],
  ['Uint8Array', 'Uint8Array'],
  ['Map', 'Map<unknown, unknown>'],
  ['Set', 'Set<unknown>'],
]);

const atom = (text: string): Type => ({ text, form: Form.Atom });
const isObject = (json: unknown): json is Keywords =>
  typeof json === 'object' && json !== null && !Array.isArray(json);
export const keywordsOf = (json: unknown): Keywords => (isObject(json) ? json : {});
export const listOf = (json: unknown): unknown[] => (Array.isArray(json) ? json : []);
export const boundOf = (json: unknown): number => (typeof json === 'number' ? json : Infinity);
export const hasType = ({ type }: Keywords, name: string): boolean => [type].flat().includes(name);
const hasItems = (json: unknown): boolean => Object(json) === json && Object.keys(json!).length > 0;

const describesObject = (schema: Keywords): boolean =>
  'properties' in schema ||
  'patternProperties' in schema ||
  Array.isArray(schema.required) ||
  isObject(schema.additionalProperties);
const describesArray = (schema: Keywords): boolean => 'items' in schema || 'prefixItems' in schema;

function join(parts: Type[], form: Form.Union | Form.Intersection): Type {
  const known = parts.filter((part) => part.form !== Form.Unknown);
  if (form === Form.Union ? known.length < parts.length : known.length === 0) return UNKNOWN;
  if (known.length === 0) return atom('never');
  const operand = (part: Type): string => (part.form < form ? `(${part.text})` : part.text);
  const operator = form === Form.Union ? ' | ' : ' & ';
  return known.reduce((whole, part) =>
    part.text === whole.text ? whole : { text: operand(whole) + operator + operand(part), form },
  );
}

function literal(json: unknown): Type {
  const text = JSON.stringify(json);
  return typeof json === 'string' || byteLength(text) <= MAX_LITERAL_BYTES ? atom(text) : UNKNOWN;
}

/** `false`, or `{"not": {}}`, which is how zod writes the `undefined` of an optional value. */
function admitsNothing(json: unknown): boolean {
  const { not } = keywordsOf(json);
  return json === false || not === true || (isObject(not) && !hasItems(not));
}

function commentText(json: unknown, keepLines: boolean): string {
  const schema = keywordsOf(json);
  // Other titles mostly repeat a name, but that of a constant says what the choice means.
  const title = 'const' in schema && !keepLines && schema.title;
  const about = typeof schema.description === 'string' ? schema.description : title;
  const parts = [typeof about === 'string' && tidy(about, MAX_COMMENT_BYTES, keepLines)];
  for (const tag of TAGS) {
    const value = schema[tag];
    // Schema libraries give every integer the bounds of a double, which tell a reader nothing.
    if (value === undefined || (typeof value === 'number' && Math.abs(value) > 1e15)) continue;
    // A long pattern beside a format only spells that format out.
    const most = tag === 'pattern' && !('format' in schema) ? MAX_PATTERN_BYTES : MAX_TAG_BYTES;
    const text = JSON.stringify(value);
    if (byteLength(text) <= most) parts.push(`@${tag} ${tidy(text, 2 * most)}`);
  }
  parts.push(schema.deprecated === true && '@deprecated');
  return parts.filter(Boolean).join(' ');
}

const comment = (json: unknown, level: number): string => block(commentText(json, true), level);

/** Writes one schema's type, and the aliases that it needs. */
export class TypeWriter {
  /** A sentence on the first fault in the schema. */
  warning: string | undefined;
  readonly #root: unknown;
  readonly #aliases: Aliases;
  readonly #references = new Map<unknown, Reference>();

  constructor(root: unknown, aliases: Aliases) {
    this.#root = root;
    this.#aliases = aliases;
  }

  /** `level` is the indentation of the line that the type starts on. */
  write(level: number, part = this.#root): string {
    const { text } = this.#type(part, { level, depth: 0, nesting: 0 });
    for (const reference of this.#references.values()) {
      if (reference.alias.state === 'named') this.#writeAlias(reference, 0);
    }
    return text;
  }

  #type(json: unknown, outer: Place): Type {
    if (outer.nesting >= MAX_NESTING) return UNKNOWN;
    if (admitsNothing(json)) return atom('never');
    const schema = keywordsOf(json);
    const type = this.#keywords(schema, { ...outer, nesting: outer.nesting + 1 });
    if (type === UNKNOWN || schema.nullable !== true) return type;
    return { text: `${type.text} | null`, form: Form.Union };
  }

  /** For an item, a branch or a map's values, which have no line of their own. */
  #commentedType(json: unknown, place: Place): Type {
    const { text, form } = this.#type(json, place);
    return { text: block(commentText(json, false), 0).replace(/\n$/, ' ') + text, form };
  }

  /** A value must satisfy every keyword, so the type is their intersection. */
  #keywords(schema: Keywords, place: Place): Type {
    const saysMoreThanType =
      describesObject(schema) || describesArray(schema) || 'const' in schema || 'enum' in schema;
    const parts = saysMoreThanType ? [this.#baseType(schema, place)] : [];
    if ('$ref' in schema) parts.push(this.#reference(schema, place));
    for (const key of ['allOf', 'anyOf', 'oneOf']) {
      if (!Array.isArray(schema[key])) continue;
      const types = schema[key]
        .map((item) => this.#commentedType(item, place))
        .filter(({ text }) => key === 'allOf' || text !== 'never');
      parts.push(join(types, key === 'allOf' ? Form.Intersection : Form.Union));
    }
    const combined = join(parts, Form.Intersection);
    return combined === UNKNOWN && !saysMoreThanType ? this.#baseType(schema, place) : combined;
  }

  /** What `const`, `enum`, `instanceof` or `type` says. Without `type`, the other keywords imply one. */
  #baseType(schema: Keywords, outer: Place): Type {
    if ('const' in schema) return literal(schema.const);
    if (Array.isArray(schema.enum) && byteLength(JSON.stringify(schema.enum)) <= MAX_ENUM_BYTES) {
      return join(schema.enum.map(literal), Form.Union);
    }
    const instance = CLASSES.get(schema.instanceof);
    if (instance) return atom(instance);
    const place = { ...outer, atAliasTop: false };
    const names: string[] = [];
    if ('type' in schema ? hasType(schema, 'object') : describesObject(schema)) {
      names.push(this.#object(schema, place));
    }
    if ('type' in schema ? hasType(schema, 'array') : describesArray(schema)) {
      names.push(this.#array(schema, place));
    }
    for (const name of ['string', 'number', 'boolean', 'null']) {
      if (hasType(schema, name) || (name === 'number' && hasType(schema, 'integer')))
        names.push(name);
    }
    return names.length ? join(names.map(atom), Form.Union) : UNKNOWN;
  }

  #array(schema: Keywords, place: Place): string {
    const operand = (json: unknown): string => {
      const { text, form } = this.#commentedType(json, place);
      const isLoose = form === Form.Union || form === Form.Intersection || text.startsWith('/**');
      return isLoose ? `(${text})` : text;
    };
    const [heads, rest] = Array.isArray(schema.items)
      ? [schema.items, schema.additionalItems]
      : [schema.prefixItems, schema.items];
    if (!Array.isArray(heads)) return `${operand(rest)}[]`;

    const least = boundOf(schema.minItems);
    const items = heads.map((item, index) => operand(item) + (index < least ? '' : '?'));
    if (heads.length < boundOf(schema.maxItems) && (isObject(rest) || rest === true)) {
      items.push(`...${operand(rest)}[]`);
    }
    return `[${items.join(', ')}]`;
  }

  #object(schema: Keywords, outer: Place): string {
    if (outer.depth >= MAX_DEPTH) return 'object';
    const place = { ...outer, depth: outer.depth + 1 };
    const properties = Object.entries(keywordsOf(schema.properties));
    const required = new Set(listOf(schema.required).filter((name) => typeof name === 'string'));
    if (properties.length === 0 && required.size === 0) return this.#map(schema, place);

    const level = place.level + 1;
    const named = properties.length ? properties : [...required].map((name) => [name, {}] as const);
    const members = named.map(([name, json]) => {
      const key =
        (isIdentifier(name) ? name : JSON.stringify(name)) + (required.has(name) ? '' : '?');
      const { text } = this.#type(json, { ...place, level });
      return `${comment(json, level)}${indent(level)}${key}: ${text};\n`;
    });
    // An index signature must admit every property, so beside any it can only be `unknown`.
    const extras = schema.additionalProperties;
    const isOpen = extras === true || isObject(extras) || hasItems(schema.patternProperties);
    if (isOpen || (properties.length === 0 && 'type' in schema)) {
      members.push(`${indent(level)}[key: string]: unknown;\n`);
    }
    return `{\n${members.join('')}${indent(place.level)}}`;
  }

  /** An object of which only the values are described. */
  #map(schema: Keywords, place: Place): string {
    const patterns = Object.values(keywordsOf(schema.patternProperties));
    const values = patterns.length > 1 ? undefined : (patterns[0] ?? schema.additionalProperties);
    if (values === false) return 'Record<string, never>';
    if (!hasItems(values)) return 'Record<string, unknown>';
    // Unlike Record, an index signature may be recursive.
    return `{ [key: string]: ${this.#commentedType(values, place).text} }`;
  }

  /** A reference outside any object or array is followed at once, so that a cycle of them is seen and cut. */
  #reference(holder: Keywords, place: Place): Type {
    const [target, name] = resolve(this.#root, holder);
    if (target !== undefined && !this.#references.has(target))
      this.#references.set(target, this.#aliases.find(this.#root, target, name));
    const reference = this.#references.get(target);
    if (!reference) {
      const quoted = tidy(JSON.stringify(holder.$ref), 100);
      this.warning ??= `its schema refers to a part that it does not hold: ${quoted}`;
      return UNKNOWN;
    }
    const { alias } = reference;
    if (place.atAliasTop && alias.state === 'being written') return UNKNOWN;
    if (place.atAliasTop && alias.state === 'named') this.#writeAlias(reference, place.nesting);
    return atom(place.inAlias ? alias.name : `sdk.${alias.name}`);
  }

  #writeAlias({ alias, target }: Reference, nesting: number): void {
    alias.state = 'being written';
    const place = { level: 1, depth: 0, nesting, inAlias: true, atAliasTop: true };
    const { text } = this.#type(target, place);
    alias.state = 'written';
    this.#aliases.text += `${comment(target, 1)}  type ${alias.name} = ${text};\n`;
  }
}
