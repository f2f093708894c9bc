#!/usr/bin/env bash
# Fails if a public package of the working tree would break a program that was written against the released commit.
#
#   scripts/apidiff.sh APIDIFF
#
# APIDIFF is a build of golang.org/x/exp/cmd/apidiff.
set -euo pipefail

apidiff=$(realpath "${1:?usage: scripts/apidiff.sh APIDIFF}")
cd "$(dirname "$0")/.."

released=a537469b845c45505b71cc8e48a377b011fab6bd
aliases=scripts/testdata/aliases
packages=(. hub native ocr ops tensor vision "$aliases")

# Changes that break no program, as patterns for "PACKAGE: CHANGE".
accepted=(
  # An alias's internal target may move. The package in $aliases stands in for it.
  '^(\.|ops): (File|Operator|Unsupported)Error: changed from '
)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A shallow clone lacks the commit. It is fetched to one side, which leaves the clone as it is.
history=.
if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
  history=$work/history
  git init -q "$history"
  if ! GIT_TERMINAL_PROMPT=0 git -C "$history" fetch -q --depth 1 "$(git remote get-url origin)" "$released"; then
    echo "The check of the public API: neither this clone nor its origin has the commit $released." |
      tee -a "${THOLE_LEFT_OUT:-/dev/null}" | sed 's/^/Left out. /'
    exit
  fi
fi
mkdir -p "$work/released/$aliases"
git -C "$history" archive "$released" | tar -x -C "$work/released"
cp "$aliases"/*.go "$work/released/$aliases"

export CGO_ENABLED=0 GOFLAGS=-trimpath
for package in "${packages[@]}"; do
  (cd "$work/released" && "$apidiff" -w "$work/api" "./$package")
  "$apidiff" -incompatible "$work/api" "./$package" | sed "s|^- |$package: |" >>"$work/changes"
done
if grep -Ev -f <(printf '%s\n' "${accepted[@]}") "$work/changes"; then
  echo "FAIL  these changes break programs that were written against ${released:0:7}" >&2
  exit 1
fi
echo "ok    the public packages are compatible with ${released:0:7}"
