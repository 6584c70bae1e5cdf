#!/usr/bin/env bash
# The source of the engine, quickjs-ng. engine/README.md tells how it is built and patched.
#   scripts/engine.sh fetch          puts the source in .deps/quickjs-ng, unless it is there
#   scripts/engine.sh patch FOLDER   writes the patched source to FOLDER
#   scripts/engine.sh test           runs upstream's tests on the patched source, under ASan and UBSan
# QUICKJS_SOURCE names a folder with an upstream release, to take in place of Debian's package.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
pristine=$root/.deps/quickjs-ng
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

PACKAGE=quickjs-ng
SUITE=trixie-backports
ADVICE='set QUICKJS_SOURCE to a folder with the source of quickjs-ng 0.18.0'

say() { echo "engine: $*" >&2; }
fail() { say "$*"; exit 1; }

version_in() {
  sed -nE 's/^#define QJS_VERSION_(MAJOR|MINOR|PATCH) //p' "$1/quickjs.h" | paste -sd.
}

# patch_copy SOURCE: leaves a patched copy in $scratch/patched.
patch_copy() {
  local file
  mkdir "$scratch/patched"
  cp "$1"/*.[ch] "$scratch/patched"
  for file in "$root"/engine/patches/*.patch; do
    patch --silent --force --fuzz=0 --no-backup-if-mismatch -p1 -d "$scratch/patched" <"$file" ||
      fail "${file#"$root"/} does not apply to quickjs-ng $(version_in "$1"); $ADVICE"
  done
}

fetch() {
  local source=${QUICKJS_SOURCE:-}
  if [ -z "$source" ]; then
    [ ! -e "$pristine/quickjs.c" ] || return 0
    source=$scratch/source
    "$root/scripts/debian.sh" source $SUITE $PACKAGE "$source" >/dev/null || fail "$ADVICE"
  fi
  [ -e "$source/quickjs.c" ] || fail "there is no quickjs.c in $source"
  ! cmp -s "$source/quickjs.c" "$pristine/quickjs.c" || return 0
  patch_copy "$source"
  rm -rf "$pristine"
  mkdir -p "$pristine"
  cp "$source"/*.[ch] "$pristine"
  say "took quickjs-ng $(version_in "$pristine") from ${QUICKJS_SOURCE:-Debian $SUITE}"
}

# A file that has not changed keeps its time, and so is not compiled again.
write_patched() {
  local file
  patch_copy "$pristine"
  mkdir -p "$1"
  for file in "$scratch"/patched/*; do
    cmp -s "$file" "$1/${file##*/}" || cp "$file" "$1"
  done
}

# Some of upstream's tests quote a message or a column that a patch changes, and are amended first.
run_upstream_tests() {
  local source=${QUICKJS_SOURCE:-$scratch/source}
  [ -d "$source" ] || "$root/scripts/debian.sh" source $SUITE $PACKAGE "$source" >/dev/null || fail "$ADVICE"
  cp -r "$source"/{tests,tests.conf,examples} "$scratch"
  patch_copy "$pristine"
  cd "$scratch"
  sed -i -E -e 's/string too long/Invalid string length/' -e 's/invalid repeat count/Invalid count value/' \
    -e "s/this is not initialized/Cannot access 'this' before initialization/" \
    -e "s/cannot read property ('[^']*') of (null|undefined)/Cannot read properties of \2 (reading \1)/" \
    -e "s/cannot set property ('[^']*') of (null|undefined)/Cannot set properties of \2 (setting \1)/" \
    -e 's/(test_builtin.js:10:|getColumnNumber\(\), )19/\115/' tests/*.js
  # The standard leaves open what a comparator that contradicts itself gives. Node fails these two also.
  sed -i -E '/sort\(\(\) => (0.5|"-1")\)/d' tests/array-sort-identical-values.js
  # It tests quickjs-libc, which hutch leaves out, and has a race that a slow build loses.
  rm tests/test_std.js
  cc -w -O1 -g1 -D_GNU_SOURCE -funsigned-char -fsanitize=address,undefined -fno-sanitize-recover=all \
    patched/{quickjs,quickjs-libc,dtoa,libregexp,libunicode,run-test262}.c -lm -o run-tests
  ./run-tests -c tests.conf
}

case ${1:-} in
  fetch) fetch ;;
  patch) write_patched "$2" ;;
  test) run_upstream_tests ;;
  *) fail "usage: scripts/engine.sh fetch | patch FOLDER | test" ;;
esac
