#!/usr/bin/env bash
# Makes the tarballs, the .deb files, the npm packages and the wheels of finished builds, and lists their checksums.
# Usage: packaging/package.sh OUTPUT-FOLDER BUILD-FOLDER...
set -euo pipefail
umask 022
output=$(realpath -m "$1") packaging=$(dirname "$(realpath "$0")")
shift

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# quietly COMMAND...: shows its output only if it fails.
quietly() {
  "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2; return 1; }
}

mkdir "$work/packages"
for build in "$@"; do
  stage=$(mktemp -d -p "$work")
  cpack=(cpack --config "$(realpath "$build")/CPackConfig.cmake" -B "$stage")
  quietly "${cpack[@]}" -G TGZ -D CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY=ON
  quietly "${cpack[@]}" -G DEB
  mv "$stage"/*.{tar.gz,deb} "$work/packages"
  # The npm packages and the wheels take their programs from the tarball's tree, so that all packages have the same.
  trees+=("$stage"/_CPack_Packages/Linux/TGZ/*/programs/hutch-*)
done
node "$packaging/npm.mjs" "$work/packages" "${trees[@]}"
for tree in "${trees[@]}"; do
  # Debian's Python, which has Debian's hatchling.
  (cd "$packaging/../python" &&
    HUTCH_TREE=$tree quietly /usr/bin/python3 -B -m hatchling build -t wheel -d "$work/packages")
done
chmod 644 "$work"/packages/*.whl

cd "$work/packages"
sha256sum -- * >"$work/SHA256SUMS"
mkdir -p "$output"
rm -f "$output"/{hutch,libhutch}[-_]*
mv -- * "$work/SHA256SUMS" "$output"
printf '%s\n' "$output"/*
