#!/bin/sh
total=$(sh total.sh 1 2 3)
if [ "$total" != 6 ]; then
  echo "FAIL: 1 + 2 + 3 gave $total"
  exit 1
fi
echo "ok: 1 + 2 + 3 gave 6"
