// The SDK's behaviour, whatever the platform. Nothing in this folder imports anything from outside
// it. Each case is given `{ hutch, sandbox, open, assert }`: the package, a shared sandbox, a way
// to open one of its own, and the API of node:assert/strict.
import afterReturn, { stalledWork } from './after-return.mjs';
import approvals from './approvals.mjs';
import functions from './functions.mjs';
import input from './input.mjs';
import language from './language.mjs';
import records, { tenants } from './records.mjs';
import resume, { newFunctions } from './resume.mjs';
import retry from './retry.mjs';
import runs from './runs.mjs';
import scopes from './scopes.mjs';
import values from './values.mjs';

/** The groups that hold natively and in a page, but not over HTTP. */
export const withoutServer = {
  tenants,
  'new functions': newFunctions,
  'stalled work': stalledWork,
};

export default {
  runs,
  language,
  functions,
  input,
  values,
  approvals,
  scopes,
  resume,
  retry,
  records,
  'work that is not awaited': afterReturn,
};
