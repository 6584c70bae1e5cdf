#!/usr/bin/env bash
# Fetches from Debian's archive without installing anything. It needs no root, and keeps its own apt
# state, so the system's apt set-up stays as it is.
#
#   debian.sh source SUITE PACKAGE FOLDER     Unpacks a source package of any suite, with Debian's
#                                             patches applied, and prints its version.
#   debian.sh binary ARCH FOLDER PACKAGE...   Unpacks binary packages of this machine's own release,
#                                             for any architecture.
#   debian.sh mirror                          Prints the address of the archive.
#
# The archive is the one in this machine's apt sources, or $DEBIAN_MIRROR.
set -euo pipefail

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

fail() { echo "setup: $*" >&2; exit 1; }

mirror() {
  local found
  # shellcheck disable=SC2016 # apt expands these fields.
  found=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk '$1 ~ /^(bookworm|trixie|forky|sid|stable|testing|unstable)$/ && $2 ~ /debian\/?$/ && !seen++ { print $2 }')}
  [ -n "$found" ] || fail "apt's sources name no Debian mirror; set DEBIAN_MIRROR to the address of one"
  echo "$found"
}

# open_state NAME [APT-OPTION...]: brings that private state up to date, and points apt_get at it.
open_state() {
  state=${XDG_CACHE_HOME:-$HOME/.cache}/hutch-build/apt/$1
  shift
  mkdir -p "$state/lists/partial"
  exec 9>"$state/lock"
  flock 9
  options=(-qq -o "Dir::State::lists=$state/lists" -o "Dir::Cache=$state" -o Dir::State::status=/dev/null
    -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 "$@")
  apt_get update || echo "setup: apt-get update failed; trying the package lists at hand" >&2
}

apt_get() { (cd "$downloads" && apt-get "${options[@]}" "$@" >&2); }

fetch_source() {
  local suite=$1 package=$2 folder=$3 address
  address=$(mirror)
  [ -e $KEYRING ] || fail "install debian-archive-keyring, which verifies Debian's archive"
  echo "deb-src [signed-by=$KEYRING] $address $suite main" >"$downloads/sources.list"
  open_state "$suite" -o "Dir::Etc::sourcelist=$downloads/sources.list" -o Dir::Etc::sourceparts=-
  apt_get source --download-only --only-source "$package" >/dev/null 2>"$downloads/log" ||
    fail "cannot download the source of $package from Debian $suite: $(cat "$downloads/log")"
  # apt has checked the files against the archive's signature. Their uploader's key is not at hand.
  dpkg-source -q --no-check --no-copy --extract "$downloads"/*.dsc "$downloads/source" >&2
  mkdir -p "$(dirname "$folder")"
  mv --no-target-directory "$downloads/source" "$folder"
  awk '$1 == "Version:" { print $2; exit }' "$downloads"/*.dsc
}

fetch_binaries() {
  local architecture=$1 folder=$2 file
  shift 2
  open_state "$architecture" -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
  apt_get download "$@" || fail "cannot download for $architecture: $*"
  # Recorded as dpkg records installed packages, so that `dpkg-query --admindir` can name a file's owner.
  mkdir -p "$folder/var/lib/dpkg/info"
  for file in "$downloads"/*.deb; do
    dpkg-deb --vextract "$file" "$folder" | sed -e 's|^\.||' -e '/\/$/d' \
      >"$folder/var/lib/dpkg/info/$(dpkg-deb --field "$file" Package).list"
    dpkg-deb --field "$file" Package Source Version Architecture Maintainer Description
    printf 'Status: install ok installed\n\n'
  done >>"$folder/var/lib/dpkg/status"
}

command -v apt-get >/dev/null || fail "there is no apt-get here, to fetch from Debian's archive: $*"
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
case ${1:-} in
  source) fetch_source "${@:2}" ;;
  binary) fetch_binaries "${@:2}" ;;
  mirror) mirror ;;
  *) fail "usage: debian.sh source SUITE PACKAGE FOLDER | binary ARCH FOLDER PACKAGE... | mirror" ;;
esac
