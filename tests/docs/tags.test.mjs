// CONTRIBUTING.md's rule that a type's name means one thing in the tree.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { filesIn, read } from './pages.mjs';

test('no struct, enum or union is defined under the same name twice', () => {
  const filesByTag = new Map();
  for (const file of [...filesIn('src'), ...filesIn('include')]) {
    for (const [, tag] of read(file).matchAll(/\b(?:struct|enum|union) (\w+) \{/g)) {
      filesByTag.set(tag, [...(filesByTag.get(tag) ?? []), file]);
    }
  }
  assert.deepEqual(filesByTag.get('buf'), ['src/base/buf.h']);
  assert.deepEqual(
    [...filesByTag].filter(([, files]) => files.length > 1),
    [],
  );
});
