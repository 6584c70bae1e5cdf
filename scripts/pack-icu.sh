#!/usr/bin/env bash
# Makes the ICU data that is linked into the worker: the system's, less what Intl never reads, and
# with the time zones of a recent release, since a distribution's ICU keeps those of its own year.
# Other locale data cannot be renewed like that: its layout changes with ICU's code.
# Usage: scripts/pack-icu.sh SYSTEM/libicudata.a RECENT.dat OUTPUT.c
set -euo pipefail
PATH=$PATH:/usr/sbin
system_archive=$(realpath "$1") recent_data=$(realpath "$2") output=$3

UNUSED='\.(cnv|spp|cfu)$|^translit/|^unames\.icu$'
RENEWED='^zone/|^(metaZones|timezoneTypes|windowsZones|zoneinfo64)\.res$'

# adopt FILE: renames a package after its contents, as icupkg requires. Prints the name, such as icudt72.
adopt() {
  local name
  name=$(grep -aoE -m 1 'icudt[0-9]+l/' "$1" | sed -n '1s|l/||p')
  mv "$1" "${name}l.dat"
  echo "$name"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$recent_data" recent.dat
recent=$(adopt recent.dat)
ar p "$system_archive" >system.o
objcopy -I elf64-little -O binary --only-section=.rodata system.o system.dat
system=$(adopt system.dat)
[ "${recent#icudt}" -gt "${system#icudt}" ] || recent=$system

# One at a time, since icupkg has room for the names of only one package.
mkdir -p items/{brkitr,coll,curr,lang,rbnf,region,unit,zone}
icupkg --list "${system}l.dat" | grep -Ev "$UNUSED|$RENEWED" >kept.txt
icupkg --list "${recent}l.dat" | grep -E "$RENEWED" >renewed.txt
icupkg --destdir items --extract kept.txt "${system}l.dat"
icupkg --destdir items --extract renewed.txt "${recent}l.dat"
# TextDecoder's encodings, which guest/web/converters.unit.ts names, and the tables that those extend.
icupkg --list "${system}l.dat" | grep -E '\.cnv$' | grep -E \
  -e '^ibm-(866|878|91[2-5]|92[13]|1089|1168|5012|53(4[6-9]|5[04])|9005|944[7-9]|1373|1386)_' \
  -e '^ibm-(943_P15A|1363_P11B)|^(euc-jp|gb18030|iso-8859_1[04]|macos-[07]_|windows-)' >converters.txt
icupkg --destdir items --extract converters.txt "${system}l.dat"
cat kept.txt renewed.txt converters.txt >all.txt
icupkg --type l --sourcedir items --add all.txt new "${system}l.dat"

mkdir -p "$(dirname "$output")"
mv "${system}l.dat" "${output%.c}.dat"
# The checksum makes this file change with the data, which a compiler cache cannot see.
cat >"$output" <<END
__asm__(".section .rodata.icu, \"a\"\n.balign 16\n.globl ${system}_dat\n"
        "${system}_dat: .incbin \"${output%.c}.dat\"\n.previous\n"
        "/* $(cksum <"${output%.c}.dat") */");
END
