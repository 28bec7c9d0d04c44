#!/usr/bin/env bash
# Runs a check in a new, minimal Debian root, which has a copy of the tracked files and no package that
# the scripts do not install. Any warning from the compiler is an error.
#
#   tests/bare/check.sh SUITE readme    each command of the README
#   tests/bare/check.sh SUITE targets   builds every target, and runs the short OpenCL tests
set -euo pipefail
cd "$(dirname "$0")/../.."

readme() {
  local command commands
  # shellcheck disable=SC2016  # they are the fences of a block of code
  mapfile -t commands < <(sed -n '/^```sh$/,/^```$/{/^```/!p}' README.md)
  ((${#commands[@]} > 0))
  for command in "${commands[@]}"; do
    # The answer is checked, so it must not be drawn at random.
    command=${command/#scripts\/chat/scripts/chat --temperature 0}
    echo "== $command"
    bash -c "$command" <<<'What is the capital of France?' | tee /tmp/output
    [[ $command != scripts/chat* ]] || grep -q Paris /tmp/output
  done
}

targets() {
  scripts/build all
  # The language models need this one, and must do without the rest.
  scripts/install-packages nlohmann-json3-dev
  scripts/build chat llama embed
  cd build
  ctest --parallel "$(nproc)" --output-on-failure --no-tests=error -L opencl -LE 'long|huge|netlib'
}

if [[ $1 == inside ]]; then
  export CXXFLAGS=-Werror
  "$2"
  exit
fi

scripts/install-packages mmdebstrap debian-archive-keyring
files=$(mktemp)
trap 'rm "$files"' EXIT
git ls-files -z | tar --null --files-from=- --transform='s|^|quoin/|' -cf "$files"
chmod a+r "$files"
# shellcheck disable=SC2016  # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
# The root reaches the network as the host does, so it gets the host's names and authorities.
# shellcheck disable=SC2016  # mmdebstrap gives each hook the root as $1
mmdebstrap --variant=minbase --format=null \
  --customize-hook="tar-in $files /" \
  --customize-hook='mkdir -p "$1/usr/local/share" && cp -rL /usr/local/share/ca-certificates "$1/usr/local/share"' \
  --customize-hook='cp /etc/hosts "$1/etc"' \
  --customize-hook="env -u APT_CONFIG HOME=/root PATH=/usr/sbin:/usr/bin chroot \"\$1\" /quoin/tests/bare/check.sh inside $2" \
  "$1" /dev/null "$mirror"
