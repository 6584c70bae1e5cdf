#!/bin/sh
# The `hutch` command of the npm package. It is a shell script because a shell can replace itself with
# the program, which then has the caller's descriptors and gets its signals. Node 20 cannot.
case $(uname -sm) in
  'Linux x86_64') package=hutch-linux-x64 ;;
  'Linux aarch64') package=hutch-linux-arm64 ;;
  *)
    echo "hutch: it runs on Linux, on x86-64 or Arm. Elsewhere, run it in a container or under WSL" >&2
    exit 1
    ;;
esac

# As Node does, look in the node_modules of each folder above this file.
folder=$(readlink -f "$0")
while [ -n "$folder" ]; do
  folder=${folder%/*}
  program=$folder/node_modules/$package/bin/hutch
  [ ! -x "$program" ] || exec "$program" "$@"
done
echo "hutch: the package $package is missing. Install hutch with its optional dependencies" >&2
exit 1
