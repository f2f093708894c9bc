#!/usr/bin/env bash
# Checks each way of installing Thole outside the checkout, on a Linux machine with vector kernels.
#
#   scripts/installs.sh FOLDER
#
# FOLDER is what scripts/dist.sh made. The module comes from a git repository of the working tree's files.
# Once the checkout's dependencies are downloaded, nothing uses the network.
set -euo pipefail

dist=$(realpath "${1:?usage: scripts/installs.sh FOLDER}")
root=$(realpath "$(dirname "$0")/..")
go=${GO:-go}
module=github.com/tholepin/thole version=v0.1.0
# What Paddle reads in examples/digits/digits.npy.
digits=0123456789

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

expect() {
  [[ $3 == "$2" ]] || { printf 'FAIL  %s: got "%s", want "%s"\n' "$1" "$3" "$2" >&2 && exit 1; }
  printf 'ok    %s: %s\n' "$1" "$3"
}

field() { "$1" version | awk -v name="$2" '$1 == name { print $2 }'; }

run_digits() { "$1" run "$name/examples/digits/model" -i "x=$name/examples/digits/digits.npy" -o "$2"; }

mkdir "$work/source" "$work/program"
cd "$root"
"$go" mod download
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$work/source"
cd "$work/source"
export GIT_CONFIG_GLOBAL=$work/gitconfig
git config --global user.name Thole
git config --global user.email ''
git config --global "url.file://$work/source.insteadOf" "https://$module"
git init -q -b main && git add -A && git commit -q -m Snapshot && git tag "$version"

# A module cache of its own keeps the made-up version out of the real one, which is the only source of dependencies.
# Their sums were checked on the way into it. Thole alone comes from git, which may only read files.
GOPROXY=file://$("$go" env GOMODCACHE)/cache/download
export GOPROXY GONOPROXY=$module GOSUMDB=off GIT_ALLOW_PROTOCOL=file GOMODCACHE=$work/modules
export GOFLAGS='-trimpath -modcacherw' GOWORK=off THOLE_BACKEND=

cd "$dist"
sha256sum --check --quiet SHA256SUMS
expect 'archives with a sum' "$(find . -name 'thole-*' | wc -l)" "$(wc -l <SHA256SUMS)"
name=thole-linux-$("$go" env GOHOSTARCH)
tar -xzf "$name.tar.gz" -C "$work"
cd "$work"
expect 'archive' NOTICE "$(cmp "$root/NOTICE" "$name/NOTICE" && echo NOTICE)"
backend=$(field "$name/thole" backend)
[[ $backend != purego ]] || expect 'archive' 'a vector backend' "$backend"
run_digits "$name/thole" unpacked

CGO_ENABLED=1 GOBIN=$work/bin "$go" install "$module/cmd/thole@$version"
expect 'go install' "$version $backend" "$(field bin/thole thole) $(field bin/thole backend)"
run_digits bin/thole installed
expect 'archive' 'the same scores' "$(cmp unpacked/0.npy installed/0.npy && echo the same scores)"

cd "$work/program"
cp -R "$root"/scripts/testdata/embedded/main.go "$root"/examples/digits/{model,digits.npy} .
"$go" mod init example.com/embedded 2>/dev/null
# Requiring Thole raises an old go line, with which the runtime would ignore a container's CPU quota.
"$go" mod edit -go=1.21
"$go" get "$module@$version" . 2>"$work/log" || { cat "$work/log" >&2 && exit 1; }
for mode in readonly vendor; do
  if [[ $mode == vendor ]]; then
    "$go" mod vendor
    # With -trimpath the build cache would supply the earlier build, and hide a header that vendoring left out.
    GOFLAGS+=' -trimpath=false'
  fi
  for cgo in 1 0; do
    CGO_ENABLED=$cgo "$go" build -mod=$mode -o "$work/bin/embedded"
    expect "-mod=$mode, CGO_ENABLED=$cgo" "$backend $digits" "$(cd / && "$work/bin/embedded")"
  done
done
expect 'settings that ignore a quota' 0 "$("$go" version -m "$work/bin/embedded" | grep -c 'maxprocs=0')"
