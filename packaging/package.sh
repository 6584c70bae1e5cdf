#!/usr/bin/env bash
# Makes the tarball, the .deb and the npm tarball of a finished build.
# Usage: packaging/package.sh BUILD-FOLDER OUTPUT-FOLDER
set -euo pipefail
umask 022
build=$(realpath "$1") output=$(realpath -m "$2") packaging=$(dirname "$(realpath "$0")")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2; return 1; }
}

quietly cpack --config "$build/CPackConfig.cmake" -G 'TGZ;DEB' -B "$work"
# The npm package takes its programs from the tarball's tree, so all three have the same.
node "$packaging/npm.mjs" "$work"/_CPack_Packages/Linux/TGZ/hutch-*/ "$work"

mkdir -p "$output"
for file in "$work"/hutch[-_]*; do
  mv "$file" "$output"
  echo "$output/${file##*/}"
done
