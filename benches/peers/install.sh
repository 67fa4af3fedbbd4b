#!/bin/sh
# Usage: benches/peers/install.sh [amrex] [precice]
# Installs those peers, or both, from conda-forge under target/peers, and builds their benchmarks
# there. Whatever is already up to date is left alone. `libamrex` is AMReX without its benchmarks.
set -eu
cd "$(dirname "$0")/../.."

mkdir -p "${CARGO_TARGET_DIR:-target}/peers"
peers=$(cd "${CARGO_TARGET_DIR:-target}/peers" && pwd)
compiler=${CXX:-g++}

fail() {
    echo "error: $*" >&2
    exit 1
}

# fetch PEER VERSION BUILD. Sets `prefix`.
fetch() {
    prefix=$peers/$1-$2
    [ ! -e "$prefix/installed" ] || return 0
    conda=$(command -v micromamba || command -v mamba || command -v conda) ||
        fail "$1 comes from conda-forge: install micromamba, mamba or conda"
    rm -rf "$prefix" "${peers:?}/$1"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "$1=$2=$3" >&2
    touch "$prefix/installed"
}

# build PEER FLAGS...
build() {
    peer=$1
    shift
    [ ! -x "$peers/$peer" ] ||
        [ -n "$(find "benches/peers/$peer.cpp" benches/peers/*.hpp -newer "$peers/$peer")" ] ||
        return 0
    echo "building $peers/$peer" >&2
    # AMReX's copy loops are templates, so these flags apply to its own code.
    "$compiler" -std=c++20 -O3 -march=native -DNDEBUG -Wall -Wextra -isystem "$prefix/include" \
        "benches/peers/$peer.cpp" -o "$peers/$peer" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" "$@"
}

command -v "$compiler" >/dev/null ||
    fail "the peers need a C++20 compiler: install g++ 12 or later, or set CXX"

[ $# -gt 0 ] || set -- amrex precice
for name; do
    case $name in
    amrex | libamrex)
        fetch amrex 26.10 'nompi_dp_*'
        [ "$name" = amrex ] || continue
        build amrex -fopenmp -lamrex_3d
        build amrex-levels -fopenmp -lamrex_3d
        build amrex-particles -fopenmp -lamrex_3d
        ;;
    precice)
        fetch precice 3.3.1 '*'
        build precice -lprecice
        build precice-iterated -lprecice
        build precice-surfaces -lprecice
        "$prefix/bin/python" -m pip show --quiet pyprecice 2>/dev/null ||
            PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig \
                "$prefix/bin/python" -m pip install --quiet pyprecice==3.3.1 >&2
        ;;
    *) fail "there is no peer $name" ;;
    esac
done
