#!/bin/sh
# Runs a command in another root, with mounts and process ids of its own, as a container would. Needs root.
# Usage: unshare --mount --pid --fork enter.sh ROOT USER-ID SHARED-FOLDER START-FOLDER COMMAND...
set -eu
root=$1 user=$2 shared=$3 start=$4
shift 4

mount --bind "$root" "$root"
mkdir -p "$root$shared"
mount --bind "$shared" "$root$shared"
if [ -d "$root/proc" ]; then
  mount -t proc proc "$root/proc"
  mount --rbind /dev "$root/dev"
fi
# The kernel refuses user namespaces in a plain chroot, so the root becomes that of the mount namespace.
cd "$root"
mount --move . /
exec unshare --root=. --wd="$start" --setuid "$user" --setgid "$user" "$@"
