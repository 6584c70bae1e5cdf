#!/usr/bin/env bash
# Installs what a job needs and does not have yet: Debian's packages, libraries built from source (into
# .deps/) and npm packages. Usage: scripts/setup.sh build|arm|package|test|test-install|test-arm|lint|bench|fuzz|deploy
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.deps/bin:$PATH

# Debian 12's Node 18 is enough to build. The SDK, and so the tests, need 20.
TESTED_NODE=20
# The MCP conformance suite needs Node 22 or newer, and isolated-vm needs 24.
RECENT_NODE=24

# One need a line: the jobs that have it, how to detect it, and its Debian package. Every job has the
# needs of `build`. An `archive:` is a static library that is linked in, so Arm's is fetched too.
NEEDS='
build command:cc build-essential
build command:c++ build-essential
build command:patch patch
build command:cmake cmake
build command:ninja ninja-build
build command:pkg-config pkg-config
build command:dpkg-source dpkg-dev
build file:/usr/share/keyrings/debian-archive-keyring.gpg debian-archive-keyring
build command:bison bison
build command:flex flex
build command:icupkg icu-devtools
build command:node nodejs
build command:npm npm
build archive:brotlidec libbrotli-dev
build archive:icuuc libicu-dev
build archive:nettle nettle-dev
build archive:seccomp libseccomp-dev
build archive:ssl libssl-dev
build archive:stemmer libstemmer-dev
build archive:unistring libunistring-dev
build archive:z zlib1g-dev
build archive:zstd libzstd-dev
arm command:aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
arm command:qemu-aarch64 qemu-user
test-arm command:qemu-system-aarch64 qemu-system-arm
test-arm command:cpio cpio
test-arm,test-install command:mmdebstrap mmdebstrap
test-install command:buildah buildah
test,lint library:cmocka libcmocka-dev
test,test-install,lint command:git git
test,test-arm,package file:/usr/lib/python3/dist-packages/hatchling python3-hatchling
test,test-install command:openssl openssl
test command:sqlite3 sqlite3
test,test-install file:/usr/lib/postgresql/*/bin/initdb postgresql
test command:bwrap bubblewrap
test command:ip iproute2
test command:groff groff-base
test command:zsh zsh
test command:fish fish
test command:chromium chromium
test command:firefox-esr firefox-esr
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
    archive:*) [ -e "/usr/lib/$(uname -m)-linux-gnu/lib${1#*:}.a" ] ;;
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

  local advice="install these packages: ${missing[*]}"
  present command:apt-get || fail "hutch is built on Debian. Elsewhere, use a package or deploy/Dockerfile"
  [ "$(id -u)" = 0 ] || present command:sudo || fail "not root, and there is no sudo; $advice"
  mapfile -t missing < <(printf '%s\n' "${missing[@]}" | sort -u)
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq || say "apt-get update failed; trying the package lists at hand"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null ||
    fail "apt-get failed; $advice"
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

# install_conda FOLDER FILE-THAT-PROVES-IT PACKAGE...
install_conda() {
  local prefix=$PWD/.deps/$1 proof=$2 tool log
  shift 2
  [ ! -e "$prefix/$proof" ] || return 0
  tool=$(conda_client) || fail "$* comes from conda-forge: put micromamba, mamba or conda on PATH"
  say "installing from conda-forge into ${prefix#"$PWD"/}: $*"
  # With --quiet, micromamba would not even say why it failed.
  log=$("$tool" create --yes --prefix "$prefix" --override-channels -c conda-forge "$@" 2>&1) ||
    fail "${tool##*/} could not install $*:"$'\n'"$log"
}

# Debian 12 and 13 have no such Node. It is conda-forge's where there is a client, and otherwise npm's copy.
install_recent_node() {
  local prefix=.deps/node
  [ ! -e $prefix/bin/node ] || return 0
  if conda_client >/dev/null; then
    install_conda node bin/node nodejs=$RECENT_NODE
  else
    say "installing Node $RECENT_NODE from npm into $prefix"
    npm install --global --prefix $prefix --ignore-scripts --no-audit --no-fund --loglevel=error \
      "node-linux-$(node -p process.arch)@$RECENT_NODE" npm@11 >/dev/null
  fi
}

# require_node MAJOR: if PATH's Node is older, links the recent one into .deps/bin, which the Makefile puts first.
require_node() {
  local tool
  [ "$(node -p 'parseInt(process.versions.node)')" -lt "$1" ] || return 0
  say "this needs Node $1 or newer, and PATH has $(node --version); using one of its own in .deps/"
  install_recent_node
  mkdir -p .deps/bin
  for tool in node npm npx; do ln -sf "../node/bin/$tool" .deps/bin/; done
  hash -r
}

# Only unpacked, since to install the package is to start a system service on port 80.
install_nginx() {
  ! present command:nginx && [ ! -e .deps/nginx/usr/sbin/nginx ] || return 0
  say "unpacking Debian's nginx into .deps/nginx"
  scripts/debian.sh binary "$(dpkg --print-architecture)" .deps/nginx nginx
}

# One file of a package that has 400 MB, which is why it is not in package.json.
install_github_openapi() {
  local folder=.deps/github-openapi file=api.github.com.json archive
  local sum="711f6171fc1095c572ee485dfaffd85888b890e19648dba786ebb7dc2fd157c2  $folder/$file"
  ! sha256sum --check --status <<<"$sum" 2>/dev/null || return 0
  say "unpacking GitHub's OpenAPI document into $folder"
  mkdir -p $folder
  archive=$folder/$(cd $folder && npm pack --loglevel=error @octokit/openapi@24.0.0)
  tar -xzf "$archive" -C $folder --strip-components=2 --occurrence package/generated/$file
  rm "$archive"
  sha256sum --check --quiet <<<"$sum"
}

# Unpacked too, since to install them would add an architecture to the system's dpkg.
install_arm_libraries() {
  local root=.deps/cross/aarch64 packages
  mapfile -t packages < <(awk '$2 ~ /^archive:/ { print $3 }' <<<"$NEEDS")
  if ! grep -qsx "${packages[*]}" $root/packages; then
    say "unpacking Debian's libraries for Arm into $root"
    rm -rf $root
    scripts/debian.sh binary arm64 $root "${packages[@]}"
    echo "${packages[*]}" >$root/packages
  fi
  scripts/build-libraries.sh aarch64
}

# install_npm FOLDER [NPM-FLAG...]: installs again whenever the folder's lock file has changed.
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
case $job in
  build | arm | package | fuzz) require_node 18 ;;
  *) require_node $TESTED_NODE ;;
esac
scripts/engine.sh fetch
scripts/build-libraries.sh
install_npm . --ignore-scripts
case $job in
  test | test-install | bench) install_recent_node ;;
  arm) install_arm_libraries ;;
esac
[ "$job" != test ] || install_nginx
[[ $job != test && $job != lint ]] || scripts/setup-python.sh
[ "$job" != test ] || install_github_openapi
if [ "$job" = deploy ]; then
  install_conda kubernetes bin/kube-apiserver kubernetes-server kubernetes-client kustomize etcd
fi
if [ "$job" = bench ]; then
  PATH=$PWD/.deps/node/bin:$PATH install_npm bench --ignore-scripts
fi
