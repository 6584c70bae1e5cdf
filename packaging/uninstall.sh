#!/usr/bin/env bash
# Removes what `make install` put under $DESTDIR and a prefix.
# Usage: packaging/uninstall.sh BUILD-FOLDER PREFIX
set -euo pipefail
build=$1 prefix=$2

# CMake's manifest lists only the latest installation, which may have gone to another prefix.
# So this installs into a temporary folder, to learn the names of the files.
work=$(mktemp -d)
trap 'rm -rf "$work" "$build/install_manifest.txt"' EXIT
DESTDIR=$work cmake --install "$build" --prefix "$prefix" >/dev/null

find "$work" -depth -mindepth 1 -printf '%y /%P\n' | while read -r kind name; do
  target=${DESTDIR:-}$name
  if [ "$kind" != d ]; then
    rm -fv "$target"
  elif [[ ${name#"$prefix"} == */hutch?(/*) && $name == "$prefix"/* && -d $target ]]; then
    rmdir --ignore-fail-on-non-empty "$target"
  fi
done
