// The installed library, as a C project meets it. tests/unit/library.c has its behaviour.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { isSanitized, Scratch, program, root } from '../support/hutch.mjs';

const build = path.dirname(program);
const example = path.join(root, 'examples/c/orders.c');

test('the installed library', async (t) => {
  const scratch = new Scratch(t);
  const env = {
    BUILD: build,
    EXAMPLE: example,
    CFLAGS: isSanitized() ? '-fsanitize=address,undefined' : '',
    PKG_CONFIG_PATH: scratch.path('usr/lib/pkgconfig'),
    CMAKE_PREFIX_PATH: scratch.path('usr'),
  };
  const sh = async (script) => {
    const { status, stdout, stderr } = await scratch.exec(['-ec', script], { command: 'sh', env });
    assert.equal(status, 0, stdout + stderr);
    return stdout;
  };
  await sh('cmake --install "$BUILD" --prefix usr');

  await t.test('exports what the header declares, and nothing else', async () => {
    const header = fs.readFileSync(scratch.path('usr/include/hutch.h'), 'utf8');
    const declared = Array.from(header.matchAll(/^HUTCH_API [^(]*?(\w+)\(/gm), (m) => m[1]).sort();
    for (const library of ['-D usr/lib/libhutch.so', '-g usr/lib/libhutch.a']) {
      const symbols = await sh(`nm --defined-only ${library}`);
      const names = Array.from(symbols.matchAll(/^\w+ [^A] ([^@\s]+)/gm), (m) => m[1]);
      assert.deepEqual(names.sort(), declared);
    }
  });

  await t.test('builds the example with pkg-config', async () => {
    const output =
      await sh(`cc $CFLAGS -std=c99 -Wall -Werror "$EXAMPLE" $(pkg-config --cflags --libs hutch)
      LD_LIBRARY_PATH=usr/lib ./a.out`);
    assert.equal(output, 'orders.list({"status":"open"})\n{"total":1550}\n');
    assert.ok(fs.readFileSync(example, 'utf8').trimEnd().split('\n').length <= 40);
  });

  await t.test('builds it with CMake, shared and static', async () => {
    scratch.write(
      'app/CMakeLists.txt',
      `cmake_minimum_required(VERSION 3.21)
      project(app C)
      find_package(hutch 0.1 REQUIRED)
      foreach(kind hutch static)
        add_executable(\${kind} $ENV{EXAMPLE})
        target_link_libraries(\${kind} hutch::\${kind})
      endforeach()`,
    );
    await sh('cmake -S app -B app -G Ninja && ninja -C app');
    const output = await sh('app/hutch && HUTCH_WORKER=usr/libexec/hutch/hutch-worker app/static');
    assert.equal(output.match(/"total":1550/g).length, 2);
  });
});
