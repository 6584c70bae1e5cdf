#!/bin/sh
# Prints the sum of its arguments. It has a fault, for fix.js to mend.
sum=0
for number in "$@"; do
  sum=$((sum - number))
done
echo "$sum"
