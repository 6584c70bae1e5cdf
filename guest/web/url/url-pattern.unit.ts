import { URLPattern } from 'urlpattern-polyfill/urlpattern';
import { defineInterface, showing } from '../idl.ts';

const COMPONENTS = [
  'protocol',
  'username',
  'password',
  'hostname',
  'port',
  'pathname',
  'search',
  'hash',
] as const;

defineInterface(URLPattern, 'URLPattern', showing(...COMPONENTS));

export { URLPattern };
