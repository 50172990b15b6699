#!/bin/sh
# The container's entry point. Numba reads compiled kernels only from a folder that it can also write to.
set -eu
export NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/bpr-edge-kernels"
cp -RT "$(dirname "$0")/../kernels" "$NUMBA_CACHE_DIR"
exec bpr-edge "$@"
