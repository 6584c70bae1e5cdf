#!/usr/bin/env bash
# Builds the static libraries that Debian has in no usable form, from Debian's source packages, into
# .deps/libraries/ARCH. Each is built once for a user and kept in their cache, where other clones find it.
# Usage: scripts/build-libraries.sh [aarch64]
#
# Debian's own archives of libcurl, libmicrohttpd and libpq need Kerberos or p11-kit, which cannot be
# linked statically. Those of libuv and nghttp2 cannot go into a shared library. Its SQLite is older
# than 3.51.3, which mended a rare corruption of the WAL. Debian 12 and 13 do not have ada.
set -euo pipefail
cd "$(dirname "$0")/.."

# One library a line: the name of its recipe below, its suite and its source package.
LIBRARIES='
ada forky ada-url
nghttp2 trixie nghttp2
curl trixie curl
microhttpd trixie libmicrohttpd
pq trixie postgresql-17
sqlite forky sqlite3
uv bookworm libuv1
zones forky icu
'

# A recipe runs in the unpacked source, and leaves its result in $prefix/include and $prefix/lib.

# <iostream> is left out by its include guard, or each worker would carry C++'s streams and locales.
build_ada() {
  # shellcheck disable=SC2086 # CFLAGS holds several words.
  $CC $CFLAGS -std=c++20 -DNDEBUG -DADA_INCLUDE_URL_PATTERN=0 -D_GLIBCXX_IOSTREAM -include ostream \
    -Iinclude -Isrc -c src/ada.cpp
  ar rcs "$prefix/lib/libada.a" ada.o
  cp include/ada_c.h "$prefix/include"
}

build_nghttp2() {
  cmake -B out -G Ninja "${cmake_cross[@]}" -DENABLE_LIB_ONLY=ON -DENABLE_DOC=OFF -DBUILD_TESTING=OFF \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_STATIC_LIBS=ON
  cmake --build out
  cp out/lib/libnghttp2.a "$prefix/lib"
  install -D -t "$prefix/include/nghttp2" -m 644 {.,out}/lib/includes/nghttp2/*.h
}

build_curl() {
  cmake -B out -G Ninja "${cmake_cross[@]}" \
    -DNGHTTP2_INCLUDE_DIR="$target/include" -DNGHTTP2_LIBRARY="$target/lib/libnghttp2.a" \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_EXAMPLES=OFF -DBUILD_TESTING=OFF \
    -DBUILD_LIBCURL_DOCS=OFF -DBUILD_MISC_DOCS=OFF -DENABLE_CURL_MANUAL=OFF -DPICKY_COMPILER=OFF \
    -DCMAKE_UNITY_BUILD=ON -DCURL_USE_PKGCONFIG=OFF -DHTTP_ONLY=ON -DCURL_DISABLE_WEBSOCKETS=ON \
    -DCURL_USE_OPENSSL=ON -DUSE_NGHTTP2=ON -DCURL_ZLIB=ON -DCURL_BROTLI=ON -DCURL_ZSTD=ON \
    -DCURL_USE_LIBPSL=OFF -DCURL_USE_LIBSSH2=OFF -DUSE_LIBIDN2=OFF -DCURL_DISABLE_NTLM=ON \
    -DCURL_DISABLE_SRP=ON -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=/etc/ssl/certs
  cmake --build out
  cp out/lib/libcurl.a "$prefix/lib"
  install -D -t "$prefix/include/curl" -m 644 include/curl/*.h
}

build_microhttpd() {
  ./configure "${configure_cross[@]}" --disable-shared --disable-https --disable-doc --disable-examples \
    --disable-tools --disable-curl --disable-bauth --disable-dauth --disable-postprocessor \
    --disable-dependency-tracking
  make -C src/microhttpd -j "$(nproc)" libmicrohttpd.la
  cp src/microhttpd/.libs/libmicrohttpd.a "$prefix/lib"
  cp src/include/microhttpd.h "$prefix/include"
}

build_pq() {
  ./configure "${configure_cross[@]}" --with-ssl=openssl --without-icu --without-readline --without-zlib \
    --sysconfdir=/etc/postgresql-common --with-system-tzdata=/usr/share/zoneinfo LIBS='-lz -lzstd'
  make -C src/backend generated-headers
  make -C src/port -j "$(nproc)" libpgport_shlib.a
  make -C src/common -j "$(nproc)" libpgcommon_shlib.a
  make -C src/interfaces/libpq -j "$(nproc)" -o submake-libpgport libpq.a
  cp src/interfaces/libpq/libpq.a src/port/libpgport_shlib.a src/common/libpgcommon_shlib.a "$prefix/lib"
  cp src/interfaces/libpq/libpq-fe.h src/include/postgres_ext.h src/include/pg_config_ext.h "$prefix/include"
}

build_sqlite() {
  # This only joins the sources into one file, with tools that run on the building machine.
  env -u CC -u CFLAGS -u LDFLAGS sh -c './configure --disable-tcl && make sqlite3.c'
  # shellcheck disable=SC2086 # CFLAGS holds several words.
  $CC $CFLAGS -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_SECURE_DELETE -DSQLITE_USE_URI -DHAVE_FDATASYNC -c sqlite3.c
  ar rcs "$prefix/lib/libsqlite3.a" sqlite3.o
  cp sqlite3.h "$prefix/include"
}

# Debian 12's version, since later ones set up an io_uring for each loop, which hutch has no use for.
build_uv() {
  cmake -B out -G Ninja "${cmake_cross[@]}" -DBUILD_TESTING=OFF -DLIBUV_BUILD_TESTS=OFF
  cmake --build out --target uv_a
  cp out/libuv*.a "$prefix/lib/libuv.a"
  cp -r include/uv include/uv.h "$prefix/include"
}

# Only the data of a recent ICU, from which scripts/pack-icu.sh takes the time zones.
build_zones() {
  cp source/data/in/icudt*l.dat "$prefix/lib/icudt.dat"
}

# build NAME SUITE PACKAGE FOLDER. share/PACKAGE gets what packaging/notices.mjs needs.
build() {
  local name=$1 suite=$2 package=$3 folder=$4 version
  local source=$work/$name prefix=$folder.partial
  echo "setup: building $package from Debian $suite for $arch, once" >&2
  version=$(scripts/debian.sh source "$suite" "$package" "$source")
  rm -rf "$prefix"
  mkdir -p "$prefix"/{include,lib,"share/$package"}
  # In the background, since `set -e` would have no effect within a command that `||` tests.
  (cd "$source" && "build_$name") >"$work/log" 2>&1 &
  wait $! || { tail -n 40 "$work/log" >&2; echo "setup: $package did not build" >&2; exit 1; }
  cp "$source/debian/copyright" "$prefix/share/$package"
  echo "$version" >"$prefix/share/$package/version"
  ls "$prefix/lib" >"$prefix/share/$package/files"
  mv "$prefix" "$folder"
}

arch=${1:-$(uname -m)}
target=$PWD/.deps/libraries/$arch
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hutch-build/libraries
hardening='-fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2'
export CC=cc CFLAGS="-O2 -fPIC -ffunction-sections -fdata-sections $hardening" LDFLAGS='' MAKEFLAGS='' MAKELEVEL=0
# A library is built again when its recipe, these flags or the system's release have changed.
settings="$CFLAGS $(grep -E '^(ID|VERSION_CODENAME)=' /etc/os-release)"
cmake_cross=() configure_cross=()
if [ "$arch" != "$(uname -m)" ]; then
  root=$PWD/.deps/cross/$arch/usr triplet=$arch-linux-gnu
  CC=$triplet-gcc LDFLAGS=-L$root/lib/$triplet
  export CPPFLAGS="-I$root/include -I$root/include/$triplet"
  cmake_cross=(--toolchain "$PWD/cmake/$arch.cmake")
  configure_cross=("--host=$triplet")
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$cache" "$target"
exec 8>"$cache/$arch.lock"
while read -r -u 3 name suite package; do
  [ -n "$name" ] || continue
  key=$(echo "$settings $suite $package $(declare -f "build_$name")" | sha256sum | cut -c 1-12)
  stamp=$target/share/$package/key cached=$cache/$package-$arch-$key
  ! grep -qsx "$key" "$stamp" || continue
  flock 8
  [ -d "$cached" ] || build "$name" "$suite" "$package" "$cached"
  rm -rf "${stamp%/*}"
  cp -rT --remove-destination "$cached" "$target"
  echo "$key" >"$stamp"
done 3<<<"$LIBRARIES"
