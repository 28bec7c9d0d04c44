#!/usr/bin/env bash
# Runs a program with Mesa's rusticl as the only OpenCL driver, on its software GPU. The driver finds
# its parts by fixed paths, so Debian 13's /usr stands in for the system's, for that process alone.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
root=$checkout/build-debian-13

"$checkout/scripts/debian-13"
export RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS=$root/etc/OpenCL/vendors/rusticl.icd
# shellcheck disable=SC2016  # the inner shell expands them
unshare --mount --map-root-user sh -c 'mount --bind "$0/usr" /usr && exec "$@"' "$root" "$@"
