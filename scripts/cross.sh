#!/usr/bin/env bash
# Builds the command for other machines, as FOLDER/OS-ARCH/thole.
#
#   scripts/cross.sh FOLDER [OS/ARCH...]
#
# It needs only Go. The binaries are static, and those for amd64 and arm64 have the vector kernels.
# THOLE_TAGS adds build tags, such as nopdf.
# If THOLE_SIZE_LIMIT is set, a binary of that many bytes or more is an error.
set -euo pipefail

folder=$(realpath -m "${1:?usage: scripts/cross.sh FOLDER [OS/ARCH...]}")
shift
(($#)) || set -- linux/amd64 linux/arm64 linux/arm linux/riscv64 darwin/arm64 windows/amd64
cd "$(dirname "$0")/.."

# HTTP/2, and inlining in the libraries that only download and parse, cost more bytes than they save time.
flags=(-trimpath -tags "nethttpomithttp2${THOLE_TAGS:+,$THOLE_TAGS}")
for cold in crypto/... net/... vendor/... regexp/... text/... go.yaml.in/... github.com/spf13/...; do
  flags+=("-gcflags=$cold=-l")
done
# Whatever the environment asks for, a binary must start on the oldest CPU of its architecture.
export GOAMD64=v1 GOARM64=v8.0 GOARM=6 CGO_ENABLED=0

for target in "$@"; do
  export GOOS=${target%/*} GOARCH=${target#*/}
  binary=$folder/$GOOS-$GOARCH/thole$("${GO:-go}" env GOEXE)
  "${GO:-go}" build "${flags[@]}" -ldflags '-s -w' -o "$binary" ./cmd/thole
  size=$(wc -c <"$binary")
  echo "$binary: $size bytes"
  if [[ -n ${THOLE_SIZE_LIMIT:-} ]] && ((size >= THOLE_SIZE_LIMIT)); then
    echo "$target is over the limit of $THOLE_SIZE_LIMIT bytes" >&2
    exit 1
  fi
done
