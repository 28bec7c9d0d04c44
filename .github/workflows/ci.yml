name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        steps: ["", packages toolchains, bare, bare_12]
    runs-on: ubuntu-latest
    container:
      image: debian:12 # whose package names .ci/run uses
      options: --privileged # to mount a bare root's /proc and /dev
    timeout-minutes: 45
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git python3
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run ${{ matrix.steps }}

  # These runners have no OpenCL device, so its code is built, and only planned for.
  desktop:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: macOS
            os: macos-15
          - name: MSVC
            os: windows-2025
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false # the kernels' digests are of their bytes
      - uses: actions/checkout@v4
      - run: cmake -S . -B build -DQUOIN_OPENCL=ON -DQUOIN_LOAD_OPENCL=ON -DQUOIN_BUILD_BENCHMARKS=OFF
      - run: cmake --build build --config Release --parallel 3 --target quoin_tests properties quoin-report
      - run: >-
          ctest --test-dir build --build-config Release --output-on-failure --no-tests=error
          -R '^cpu|^host|opencl.launches|kernel_headers' -LE 'long|huge|netlib'

  android:
    name: Android, cross-built
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: >-
          cmake -S . -B build --toolchain "$ANDROID_NDK_LATEST_HOME/build/cmake/android.toolchain.cmake"
          -DANDROID_ABI=arm64-v8a -DANDROID_PLATFORM=android-28
          -DQUOIN_OPENCL=ON -DQUOIN_LOAD_OPENCL=ON -DQUOIN_BUILD_TESTS=OFF -DQUOIN_BUILD_BENCHMARKS=OFF
      - run: cmake --build build --parallel 4 --target tour quoin-report quoin-tune
