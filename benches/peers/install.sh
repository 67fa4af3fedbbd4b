#!/bin/sh
# Installs AMReX from conda-forge under target/peers, and builds target/peers/amrex against it.
# Whatever is already up to date is left alone.
set -eu
cd "$(dirname "$0")/../.."

version=26.10
mkdir -p "${CARGO_TARGET_DIR:-target}/peers"
peers=$(cd "${CARGO_TARGET_DIR:-target}/peers" && pwd)
prefix=$peers/amrex-$version
compiler=${CXX:-g++}

fail() {
    echo "error: $*" >&2
    exit 1
}

command -v "$compiler" >/dev/null ||
    fail "the AMReX benchmark needs a C++20 compiler: install g++ 12 or later, or set CXX"

if [ ! -e "$prefix/installed" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        fail "AMReX comes from conda-forge: install micromamba, mamba or conda"
    rm -rf "$prefix" "$peers/amrex"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "amrex=$version=nompi_dp_*" >&2
    touch "$prefix/installed"
fi

if [ ! -x "$peers/amrex" ] || [ -n "$(find benches/peers -type f -newer "$peers/amrex")" ]; then
    echo "building $peers/amrex" >&2
    # The copy loops are templates, so these flags apply to AMReX's own code.
    "$compiler" -std=c++20 -O3 -march=native -DNDEBUG -fopenmp -Wall -Wextra \
        -isystem "$prefix/include" benches/peers/amrex.cpp -o "$peers/amrex" \
        -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lamrex_3d
fi
