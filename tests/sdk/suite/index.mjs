// The SDK's behaviour, whatever the platform. Nothing in this folder imports anything from outside
// it. Each case is given `{ hutch, sandbox, open, assert }`: the package, a shared sandbox, a way
// to open one of its own, and the API of node:assert/strict.
import afterReturn from './after-return.mjs';
import approvals from './approvals.mjs';
import functions from './functions.mjs';
import input from './input.mjs';
import language from './language.mjs';
import resume from './resume.mjs';
import retry from './retry.mjs';
import runs from './runs.mjs';
import scopes from './scopes.mjs';
import values from './values.mjs';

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
  'work that is not awaited': afterReturn,
};
