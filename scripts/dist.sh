#!/usr/bin/env bash
# Packs the binaries that scripts/cross.sh built, with the manual, the examples and the licences of all that they link.
#
#   scripts/dist.sh BINARIES FOLDER [OS/ARCH...]
#
# FOLDER gets thole-OS-ARCH.tar.gz, or .zip for Windows, and SHA256SUMS.
set -euo pipefail
shopt -s nullglob

usage='usage: scripts/dist.sh BINARIES FOLDER [OS/ARCH...]'
binaries=$(realpath "${1:?$usage}")
folder=$(realpath -m "${2:?$usage}")
shift 2
(($#)) || set -- "$binaries"/*-*
: "${1:?there are no binaries in $binaries}"
cd "$(dirname "$0")/.."

go=${GO:-go}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# copy_licences SOURCE DESTINATION copies a module's licences. Those of the Go fonts are in a README.
copy_licences() {
  local file
  while IFS= read -r file; do
    install -D -m 644 "$1/$file" "$2/$file"
  done < <(cd "$1" && find . -type f ! -name '*.go' \
    \( -ipath '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name PATENTS -o -path '*/ttfs/README' \))
  [[ -d $2 ]] || { echo "there is no licence in $1" >&2 && return 1; }
}

# copy_pdfium_licences DESTINATION takes those of PDFium and of the libraries within it from pypdfium2, since go-pdfium has none.
copy_pdfium_licences() {
  if [[ ! -d $stage/pypdfium2 ]]; then
    "${PYTHON:-python3}" -m venv "$stage/venv"
    "$stage/venv/bin/pip" install -q --no-deps --target "$stage/pypdfium2" -r scripts/requirements/licences.txt
  fi
  cp -R "$stage"/pypdfium2/*.dist-info/licenses/BUILD_LICENSES "$1"
}

# gather_licences BINARY DESTINATION goes by the build information in the binary itself.
gather_licences() {
  local info module
  info=$("$go" version -m "$1")
  install -D -m 644 "$("$go" env GOROOT)/LICENSE" "$2/go/LICENSE"
  while read -r module; do
    copy_licences "$("$go" list -m -f '{{.Dir}}' "$module")" "$2/$module"
  done < <(awk '$1 == "dep" { print $2 }' <<<"$info")
  [[ $info != *go-pdfium* ]] || copy_pdfium_licences "$2/pdfium"
}

mkdir -p "$folder"
for target in "$@"; do
  target=${target#"$binaries"/}
  name=thole-${target/\//-}
  mkdir "$stage/$name"
  cp -R "$binaries/${target/\//-}"/. "$stage/$name"
  cp -R --parents LICENSE NOTICE README.md CONTRIBUTING.md bench/README.md docs examples "$stage/$name"
  gather_licences "$stage/$name"/thole* "$stage/$name/licenses"
  if [[ $target == windows* ]]; then
    (cd "$stage" && "${PYTHON:-python3}" -m zipfile -c "$folder/$name.zip" "$name")
  else
    tar -czf "$folder/$name.tar.gz" -C "$stage" --sort=name --owner=0 --group=0 --numeric-owner "$name"
  fi
done
cd "$folder"
# Archives that an earlier run left are summed too, or a check of the folder would pass over them.
sha256sum thole-*.tar.gz thole-*.zip | tee SHA256SUMS
