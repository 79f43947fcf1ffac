#!/bin/sh
# make_environment.sh DESCRIPTION PREFIX [keep]
#
# Makes the conda environment PREFIX from the file DESCRIPTION, unless it already matches. With `keep`, one that exists
# is never touched. This is shell because it runs before there is a Python.
set -eu

description=$1
prefix=$2
stamp=$prefix/.made-from
tools=$(dirname "$0")/../.tools
# A conda environment cannot be moved, so its place is part of what it is.
wanted=$(echo "$prefix" && sed -e 's/ *#.*//' -e '/^$/d' "$description")

if [ "${3:-}" = keep ] && [ -d "$prefix/conda-meta" ]; then exit 0; fi
if [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ]; then exit 0; fi
if [ -e "$prefix" ] && [ ! -d "$prefix/conda-meta" ] && ! rmdir "$prefix" 2>/dev/null; then
  echo "$prefix is in the way and is not a conda environment; move it, and run make again" >&2
  exit 1
fi

download() {
  if command -v curl >/dev/null; then curl -fsSL --connect-timeout 20 -o "$2" "$1"; else wget -q -T 20 -t 2 -O "$2" "$1"; fi
}

fetch_micromamba() {
  release=https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64
  mkdir -p "$tools"
  if ! download "$release" "$tools/micromamba.part" 2>/dev/null; then
    rm -f "$tools/micromamba.part"
    echo "no micromamba, mamba or conda is on PATH, and the download failed; install one, or save $release as .tools/micromamba" >&2
    exit 1
  fi
  mv "$tools/micromamba.part" "$tools/micromamba"
}

# After `conda init` the command is a shell function, which we do not inherit, and these variables name the program.
if ! manager=$(command -v micromamba || command -v mamba || command -v conda ||
  command -v "${MAMBA_EXE:-${CONDA_EXE:-conda}}"); then
  [ -f "$tools/micromamba" ] || fetch_micromamba
  chmod +x "$tools/micromamba"
  manager=$tools/micromamba
fi

echo "Making $prefix from $description with $(basename "$manager"); the first time, the downloads take a few minutes"
rm -rf "$prefix"
CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$manager" env create --quiet --prefix "$prefix" --file "$description"
echo "$wanted" >"$stamp"
