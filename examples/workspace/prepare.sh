#!/bin/sh
# Makes the example's workspace: a folder with one repository in it. Usage: prepare.sh FOLDER
set -eu
origin=${1:?give a folder for the workspace}/origin
mkdir -p "$origin"
cp "$(dirname "$0")"/project/* "$origin"
cd "$origin"
git init --quiet --initial-branch=main
git add .
git -c user.name=Example -c user.email=example@example.com commit --quiet --message 'Add total.sh'
