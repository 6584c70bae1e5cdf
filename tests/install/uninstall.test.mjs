import assert from 'node:assert/strict';
import test from 'node:test';
import { Scratch, root } from '../support/hutch.mjs';
import { build, shell } from './support.mjs';

test('uninstalling removes all of hutch, and nothing else', async (t) => {
  const scratch = new Scratch(t);
  const env = { BUILD: build, ROOT: root, DESTDIR: scratch.path('staged root') };
  const left = () =>
    shell(scratch, 'cd "$DESTDIR/opt/hutch"; find . ! -type d -o -name hutch', { env });
  scratch.write('staged root/opt/hutch/bin/other', '');

  await shell(scratch, 'cmake --install "$BUILD" --prefix /opt/hutch', { env });
  assert.match(await left(), /^\.\/bin\/hutch$/m);
  await shell(scratch, '"$ROOT/packaging/uninstall.sh" "$BUILD" /opt/hutch', { env });
  assert.equal(await left(), './bin/other\n');
});
