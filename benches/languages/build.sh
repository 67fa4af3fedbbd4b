#!/bin/sh
# Builds the solvers of the other languages against the release build, as their users would:
# the compiled ones into target/languages, and the Python package into target/venv-release.
set -eu
cd "$(dirname "$0")/../.."

mkdir -p "${CARGO_TARGET_DIR:-target}/languages"
built=$(cd "${CARGO_TARGET_DIR:-target}/languages" && pwd)
PREFIX=$built scripts/install release >&2
export PKG_CONFIG_PATH="$built/lib/pkgconfig"

# build COMPILER ENDING LANGUAGE PACKAGE
build() {
    # shellcheck disable=SC2046
    "$1" -O3 "benches/languages/exchange.$2" -o "$built/exchange-$3" $(pkg-config --cflags --libs "$4")
}

build "${MPICC:-mpicc}" c c seamline
build "${MPICXX:-mpicxx}" cpp cpp seamline
build "${MPIFC:-mpifort}" f90 fortran seamline-fortran
scripts/python-env release >&2
