#!/usr/bin/env bash
# Checks layout, lint and types. Usage: scripts/lint.sh [--fix] [FILE-OR-FOLDER...]
# With --fix it only rewrites the layout.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/node_modules/.bin:$PATH
python=.deps/python/bin

fix=false
if [ "${1:-}" = --fix ]; then
  fix=true
  shift
fi
mapfile -t files < <(git ls-files --cached --others --exclude-standard -- "$@")

# each REGEX COMMAND...: runs the command on the files that match, if any.
each() {
  local pattern=$1 file
  shift
  for file in "${files[@]}"; do
    if [[ $file =~ $pattern && -f $file ]]; then printf '%s\0' "$file"; fi
  done | xargs -0 -r "$@"
}

if $fix; then
  each '\.[ch]$' clang-format -i
  each '\.(ts|m?js|css|html)$' prettier --log-level=warn --write
  each '\.py$' $python/ruff format --quiet
  exit
fi

each '\.[ch]$' clang-format --dry-run --Werror
each '\.(ts|m?js|css|html)$' prettier --log-level=warn --check
each '(\.sh|^\.ci/run)$' shellcheck
each '\.(ts|m?js)$' eslint --max-warnings=0 --no-warn-ignored
each '(^|/)tsconfig\.json$' -n 1 tsc --strict --noEmit --project
each '^guest/tsconfig\.json$' node scripts/check-imports.mjs guest
each '\.py$' $python/ruff format --quiet --check
each '\.py$' $python/ruff check --quiet
each '^python/.*\.py$' $python/mypy --config-file python/pyproject.toml --cache-dir build/mypy --no-error-summary
each '\.c$' -P "$(nproc)" -n 4 clang-tidy -p build --quiet \
  --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
