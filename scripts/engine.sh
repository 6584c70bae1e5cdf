#!/usr/bin/env bash
# The source of the engine, quickjs-ng. engine/README.md tells how it is built and patched.
#   scripts/engine.sh fetch          puts the source in .deps/quickjs-ng, unless it is there
#   scripts/engine.sh patch FOLDER   writes the patched source to FOLDER
# QUICKJS_SOURCE names a folder with an upstream release, to take in place of Debian's package.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
pristine=$root/.deps/quickjs-ng
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

PACKAGE=qjs-src
SUITE=trixie-backports
KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg
ADVICE='set QUICKJS_SOURCE to a folder with the source of quickjs-ng 0.18.0'

say() { echo "engine: $*" >&2; }
fail() { say "$*"; exit 1; }

version_in() {
  sed -nE 's/^#define QJS_VERSION_(MAJOR|MINOR|PATCH) //p' "$1/quickjs.h" | paste -sd.
}

# The Debian mirror that this machine uses.
find_mirror() {
  # shellcheck disable=SC2016 # apt expands these
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -E '/debian/?$' | sed -n 1p
}

# Unpacks the package into $scratch, with an apt state of its own: the system's is left alone.
download() {
  local mirror log apt=(apt-get -qq -o Dir::Etc::sourcelist="$scratch/sources.list"
    -o Dir::Etc::sourceparts=- -o Dir::State::lists="$scratch/lists" -o Dir::Cache="$scratch/cache")
  mirror=$(find_mirror 2>/dev/null) || fail "apt has no Debian mirror to take $PACKAGE from; $ADVICE"
  mkdir -p "$scratch/lists/partial" "$scratch/cache"
  echo "deb [signed-by=$KEYRING] $mirror $SUITE main" >"$scratch/sources.list"
  log=$(cd "$scratch" && "${apt[@]}" update 2>&1 && "${apt[@]}" download $PACKAGE 2>&1) ||
    fail "cannot download $PACKAGE from $SUITE; $ADVICE"$'\n'"$log"
  dpkg-deb --extract "$scratch/$PACKAGE"_*.deb "$scratch"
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
    download
    source=$scratch/usr/src/quickjs-ng
  fi
  [ -e "$source/quickjs.c" ] || fail "there is no quickjs.c in $source"
  ! cmp -s "$source/quickjs.c" "$pristine/quickjs.c" || return 0
  patch_copy "$source"
  rm -rf "$pristine"
  mkdir -p "$pristine"
  cp "$source"/*.[ch] "$pristine"
  say "took quickjs-ng $(version_in "$pristine") from ${QUICKJS_SOURCE:-the Debian package $PACKAGE}"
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

case ${1:-} in
  fetch) fetch ;;
  patch) write_patched "$2" ;;
  *) fail "usage: scripts/engine.sh fetch | patch FOLDER" ;;
esac
