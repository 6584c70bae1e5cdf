#!/usr/bin/env bash
# Installs what a job needs and does not have yet: system packages, conda-forge packages (into
# .deps/) and npm packages. Usage: scripts/setup.sh build|package|test|lint|bench|fuzz|deploy
set -euo pipefail
cd "$(dirname "$0")/.."

# Only for its time zones: see scripts/pack-icu.sh.
RECENT_ICU=icu=78
# The MCP conformance suite needs Node 22 or newer, and isolated-vm needs 24.
RECENT_NODE=nodejs=24
OLDEST_NODE=20

# One need a line: the jobs that have it, how to detect it, and its Debian package.
NEEDS='
build command:cc build-essential
build command:c++ build-essential
build command:patch patch
build command:cmake cmake
build command:ninja ninja-build
build command:pkg-config pkg-config
build library:libuv libuv1-dev
build library:json-c libjson-c-dev
build library:libseccomp libseccomp-dev
build library:libcurl libcurl4-openssl-dev
build library:libmicrohttpd libmicrohttpd-dev
build library:sqlite3 libsqlite3-dev
build library:libpq libpq-dev
build library:icu-i18n libicu-dev
build command:icupkg icu-devtools
build library:nettle nettle-dev
build file:/usr/include/libstemmer.h libstemmer-dev
build file:/usr/include/unictype.h libunistring-dev
package,test command:dpkg-shlibdeps dpkg-dev
package,test command:file file
test,lint library:cmocka libcmocka-dev
test,lint command:git git
test command:python3 python3
test command:openssl openssl
test command:sqlite3 sqlite3
test file:/usr/lib/postgresql/*/bin/initdb postgresql
test command:bwrap bubblewrap
test command:ip iproute2
test command:groff groff-base
test command:zsh zsh
test command:fish fish
test command:chromium chromium
lint command:clang-format clang-format
lint command:clang-tidy clang-tidy
lint command:shellcheck shellcheck
deploy command:systemd-analyze systemd
fuzz command:clang clang
fuzz file:/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-*.a libclang-rt-dev
'

say() { echo "setup: $*" >&2; }
fail() { say "$*"; exit 1; }

present() {
  case $1 in
    command:*) PATH=$PATH:/usr/sbin:/sbin command -v "${1#*:}" >/dev/null ;;
    library:*) pkg-config --exists "${1#*:}" 2>/dev/null ;;
    file:*) compgen -G "${1#*:}" >/dev/null ;;
  esac
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_system_packages() {
  local job check package missing=()
  while read -r job check package; do
    if [ "$job" = build ] || [[ ,$job, == *,$1,* ]]; then
      present "$check" || missing+=("$package")
    fi
  done <<<"$NEEDS"
  [ ${#missing[@]} -gt 0 ] || return 0

  local advice="install these Debian packages, or your system's equivalents: ${missing[*]}"
  present command:apt-get || fail "there is no apt-get here; $advice"
  [ "$(id -u)" = 0 ] || present command:sudo || fail "not root, and there is no sudo; $advice"
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq || say "apt-get update failed; trying the package lists at hand"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null ||
    fail "apt-get failed; $advice"
}

# install_conda FOLDER FILE-THAT-PROVES-IT PACKAGE...
install_conda() {
  local prefix=$PWD/.deps/$1 proof=$2 tool log
  shift 2
  [ ! -e "$prefix/$proof" ] || return 0
  tool=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "$* comes from conda-forge: put micromamba, mamba or conda on PATH"
  say "installing from conda-forge into ${prefix#"$PWD"/}: $*"
  # With --quiet, micromamba would not even say why it failed.
  log=$("$tool" create --yes --prefix "$prefix" --override-channels -c conda-forge "$@" 2>&1) ||
    fail "${tool##*/} could not install $*:"$'\n'"$log"
}

# Debian 12 has only Node 18. The Makefile puts .deps/bin first on PATH.
install_node() {
  local version tool
  PATH=$PWD/.deps/bin:$PATH
  version=$(node --version 2>/dev/null) || version=
  if [[ $version =~ ^v([0-9]+) ]] && [ "${BASH_REMATCH[1]}" -ge $OLDEST_NODE ] && present command:npm; then
    return
  fi
  say "hutch is built with Node $OLDEST_NODE or newer and its npm, but PATH has ${version:-no Node};" \
    "using one of its own in .deps/"
  install_conda node bin/node "$RECENT_NODE"
  mkdir -p .deps/bin
  for tool in node npm npx; do ln -sf "../node/bin/$tool" .deps/bin/; done
  hash -r
}

# Only unpacked, since to install the package is to start a system service on port 80.
install_nginx() {
  local prefix=$PWD/.deps/nginx
  ! present command:nginx && [ ! -e "$prefix/usr/sbin/nginx" ] || return 0
  present command:apt-get || fail "there is no apt-get here; install nginx"
  say "unpacking Debian's nginx into .deps/nginx"
  mkdir -p "$prefix"
  (
    cd "$prefix"
    apt-get download -qq nginx 2>/dev/null || { as_root apt-get update -qq && apt-get download -qq nginx; }
    dpkg-deb --extract nginx_*.deb . && rm nginx_*.deb
  ) || fail "apt-get failed; install nginx"
}

# install_npm FOLDER [NPM-FLAG...]: again whenever the folder's lock file has changed.
install_npm() {
  local folder=$1 stamp=$1/node_modules/.installed-lock
  shift
  ! cmp -s "$folder/package-lock.json" "$stamp" || return 0
  say "installing the npm packages of $folder/package-lock.json"
  (cd "$folder" && npm ci --no-audit --no-fund --loglevel=error "$@" >/dev/null)
  cp "$folder/package-lock.json" "$stamp"
}

job=${1:-build}
install_system_packages "$job"
install_node
scripts/engine.sh fetch
install_conda icu lib/libicudata.so "$RECENT_ICU"
install_npm . --ignore-scripts
case $job in
  test | bench) install_conda node bin/node "$RECENT_NODE" ;;
esac
[ "$job" != test ] || install_nginx
if [ "$job" = deploy ]; then
  install_conda kubernetes bin/kube-apiserver kubernetes-server kubernetes-client kustomize etcd
fi
if [ "$job" = bench ]; then
  PATH=$PWD/.deps/node/bin:$PATH install_npm bench --ignore-scripts
fi
