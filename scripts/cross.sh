#!/usr/bin/env bash
# Builds the command for other machines, as FOLDER/OS-ARCH/thole.
#
#   scripts/cross.sh FOLDER [OS/ARCH...]
#
# linux/amd64 and linux/arm64 get the vector kernels and are linked statically. The others are pure Go.
# THOLE_TAGS adds build tags, such as nopdf.
# If THOLE_SIZE_LIMIT is set, a binary of that many bytes or more is an error.
set -euo pipefail

folder=$(realpath -m "${1:?usage: scripts/cross.sh FOLDER [OS/ARCH...]}")
shift
(($#)) || set -- linux/amd64 linux/arm64 linux/arm linux/riscv64 darwin/arm64 windows/amd64
cd "$(dirname "$0")/.."

# HTTP/2, and inlining in the libraries that only download and parse, cost more bytes than they save time.
flags=(-trimpath -tags "netgo,osusergo,nethttpomithttp2${THOLE_TAGS:+,$THOLE_TAGS}")
for cold in crypto/... net/... vendor/... regexp/... text/... go.yaml.in/... github.com/spf13/...; do
  flags+=("-gcflags=$cold=-l")
done
# Whatever the environment asks for, a binary must start on the oldest CPU of its architecture.
export GOAMD64=v1 GOARM64=v8.0 GOARM=6 CGO_CFLAGS='-O2 -g'

# compiler prints a target's C compiler, or nothing if the target is pure Go.
compiler() {
  local machine cc packages
  case $1 in
    linux/amd64) machine=x86_64 ;;
    linux/arm64) machine=aarch64 ;;
    *) return ;;
  esac
  cc=$machine-linux-gnu-gcc packages="gcc-${machine/_/-}-linux-gnu libc6-dev-${1#*/}-cross"
  [[ $(uname -sm) != "Linux $machine" ]] || cc=gcc packages='gcc libc6-dev'
  if [[ ! -f $("$cc" -print-file-name=libc.a 2>/dev/null) ]]; then
    echo "$1 needs $cc and its static C library. On Debian or Ubuntu: apt-get install $packages" >&2
    return 1
  fi
  echo "$cc"
}

# A missing compiler shows before the first long build.
for target in "$@"; do compiler "$target" >/dev/null; done

for target in "$@"; do
  CC=$(compiler "$target")
  export CC GOOS=${target%/*} GOARCH=${target#*/} CGO_ENABLED=0
  link='-s -w'
  [[ -z $CC ]] || CGO_ENABLED=1 link+=' -linkmode external -extldflags "-static -Wl,--gc-sections"'
  binary=$folder/$GOOS-$GOARCH/thole$("${GO:-go}" env GOEXE)
  "${GO:-go}" build "${flags[@]}" -ldflags "$link" -o "$binary" ./cmd/thole
  size=$(wc -c <"$binary")
  echo "$binary: $size bytes"
  if [[ -n ${THOLE_SIZE_LIMIT:-} ]] && ((size >= THOLE_SIZE_LIMIT)); then
    echo "$target is over the limit of $THOLE_SIZE_LIMIT bytes" >&2
    exit 1
  fi
done
