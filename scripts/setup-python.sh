#!/usr/bin/env bash
# Installs Python, and what tests and lints the package in python/, from conda-forge into .deps/python.
# Debian has neither agent framework. It installs again whenever the pins have changed.
set -euo pipefail
cd "$(dirname "$0")/.."
prefix=$PWD/.deps/python

PINS=(
  python=3.11 pip=26.2 httpx=0.28.1 pydantic=2.14.1
  hatchling=1.32.4 mypy=2.3.0 pytest=9.1.1 ruff=0.16.9
  langchain=1.2.13 langchain-core=1.2.20 langgraph=1.1.3 langgraph-checkpoint=4.0.1 langgraph-prebuilt=1.0.8
  griffe=1.15.0 mcp=1.28.1 openai=2.29.0
)
# conda-forge's langsmith, which LangChain needs, rules out any current openai-agents for the sake of an
# extra that nothing here uses. So that package goes in alone, and the last line above has what it needs.
AGENTS=openai-agents=0.10.5

! grep -qsxF "${PINS[*]} $AGENTS" "$prefix/pins" || exit 0
fail() { echo "setup: $*" >&2; exit 1; }
client=$(command -v micromamba || command -v mamba || command -v conda) ||
  fail "Python's tests and lint come from conda-forge: put micromamba, mamba or conda on PATH"

conda_forge() {
  local log
  log=$("$client" "$@" --yes --prefix "$prefix" --override-channels -c conda-forge 2>&1) ||
    fail "${client##*/} failed:"$'\n'"$log"
}

echo "setup: installing Python and its tools from conda-forge into .deps/python" >&2
rm -rf "$prefix"
conda_forge create "${PINS[@]}"
conda_forge install --no-deps $AGENTS
echo "${PINS[*]} $AGENTS" >"$prefix/pins"
