// FormData, and its form as a body.
import { host } from '../../core/core.unit.ts';
import { Blob, bytesOf, File } from '../blob.unit.ts';
import { concat, native, toHex, utf8, type ByteArray } from '../bytes.ts';
import { defineInterface, toWellFormed } from '../idl.ts';
import { definePairIteration, setPair } from '../pairs.ts';

type Value = string | File;

function toValue(value: unknown, fileName?: string): Value {
  if (value instanceof File)
    return fileName === undefined ? value : new File([value], fileName, value);
  if (value instanceof Blob) return new File([value], fileName ?? 'blob', value);
  if (fileName !== undefined) throw new TypeError('Only a Blob can have a file name');
  return toWellFormed(value);
}

let listOf!: (form: FormData) => [string, Value][];

export class FormData {
  #pairs: [string, Value][] = [];

  static {
    listOf = (form) => form.#pairs;
  }

  constructor(form?: unknown) {
    if (form !== undefined) throw new TypeError('FormData takes no arguments');
  }

  append(name: string, value: unknown, fileName?: string): void {
    this.#pairs.push([toWellFormed(name), toValue(value, fileName)]);
  }

  set(name: string, value: unknown, fileName?: string): void {
    this.#pairs = setPair(this.#pairs, toWellFormed(name), toValue(value, fileName));
  }

  delete(name: string): void {
    this.#pairs = this.#pairs.filter(([key]) => key !== toWellFormed(name));
  }

  getAll(name: string): Value[] {
    return this.#pairs.filter(([key]) => key === toWellFormed(name)).map(([, value]) => value);
  }

  get(name: string): Value | null {
    return this.getAll(name)[0] ?? null;
  }
  has(name: string): boolean {
    return this.get(name) !== null;
  }
}
definePairIteration(FormData, 'FormData', listOf);
defineInterface(FormData, 'FormData', (form) => Object.fromEntries(listOf(form)));

const withCrlf = (text: string): string => text.replace(/\r\n?|\n/g, '\r\n');
const quote = (text: string): string => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;

export function encodeForm(form: FormData): [content: ByteArray, type: string] {
  const random = new Uint8Array(16);
  host.fillRandom(random);
  const boundary = `----formdata-${toHex(random)}`;
  const chunks: Uint8Array[] = [];
  for (const [name, value] of listOf(form)) {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quote(withCrlf(name))}`;
    if (typeof value === 'string') {
      chunks.push(utf8(`${head}\r\n\r\n${withCrlf(value)}\r\n`));
    } else {
      const type = `Content-Type: ${value.type || 'application/octet-stream'}`;
      chunks.push(
        utf8(`${head}; filename=${quote(value.name)}\r\n${type}\r\n\r\n`),
        bytesOf(value),
        utf8('\r\n'),
      );
    }
  }
  chunks.push(utf8(`--${boundary}--\r\n`));
  return [concat(chunks), `multipart/form-data; boundary=${boundary}`];
}

const malformed = (): Error => new TypeError('Failed to parse body as FormData.');

function parameterOf(header: string, name: string): string | undefined {
  for (const [, key, quoted, bare] of header.matchAll(/;\s*([\w*-]+)=(?:"([^"]*)"|([^\s;]*))/g)) {
    if (key.toLowerCase() === name)
      return (quoted ?? bare).replace(/%(22|0D|0A)/gi, decodeURIComponent);
  }
  return undefined;
}

function appendPart(form: FormData, part: Uint8Array): void {
  const headSize = native.find(part, utf8('\r\n\r\n'));
  const head = native.decodeUtf8(part.subarray(0, Math.max(headSize, 0)));
  const disposition = /^content-disposition:(.*)/im.exec(head)?.[1] ?? '';
  const name = parameterOf(disposition, 'name');
  if (name === undefined) throw malformed();
  const fileName = parameterOf(disposition, 'filename');
  const content = part.subarray(headSize + 4);
  if (fileName === undefined) return form.append(name, native.decodeUtf8(content));
  const type = /^content-type:(.*)/im.exec(head)?.[1].trim() ?? 'text/plain';
  form.append(name, new File([content], fileName, { type }));
}

function appendParts(form: FormData, bytes: Uint8Array, boundary: string | undefined): void {
  const delimiter = utf8(`\r\n--${boundary}`);
  const first = boundary ? native.find(bytes, delimiter.subarray(2)) : -1;
  if (first < 0) throw malformed();
  let rest = bytes.subarray(first + delimiter.length - 2);
  while (native.decodeLatin1(rest.subarray(0, 2)) !== '--') {
    const size = native.find(rest, delimiter);
    if (size < 0) throw malformed();
    appendPart(form, rest.subarray(0, size));
    rest = rest.subarray(size + delimiter.length);
  }
}

export function decodeForm(bytes: Uint8Array, type: string): FormData {
  const form = new FormData();
  const essence = type.split(';')[0].trim().toLowerCase();
  if (essence === 'multipart/form-data') {
    appendParts(form, bytes, parameterOf(type, 'boundary'));
  } else if (essence === 'application/x-www-form-urlencoded') {
    const { URLSearchParams } = loadUnit<typeof import('../url/url.unit.ts')>('url');
    const params = new URLSearchParams(`?${native.decodeUtf8(bytes)}`);
    for (const [name, value] of params.entries()) form.append(name, value);
  } else {
    throw new TypeError(
      'Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded".',
    );
  }
  return form;
}
