name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Everything, with the emulators, as .ci/run does it on any Debian 12 machine.
  rigs:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  # The systems that the rigs can only emulate or link for.
  native:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        python: ["3.11", "3.14", "3.14t", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install "pip>=25.1"
      - run: python -m pip install ".[kernels]" hatchling numpy pytest setuptools
      - name: Build a wheel and compare its variants
        run: python -m pytest -m rig tests/platforms/test_native.py -k same_bits
      - name: Test the example
        run: |
          python -m pip install --no-build-isolation ./example_project ./tests/platforms/samples/portable
          python -m pytest example_project/tests
      - name: Build with CMake's default generator, and compile on demand, in an ordinary terminal
        run: |
          python -m pip install scikit-build-core
          python -m pip install --no-build-isolation ./example_cmake
          python -P tests/platforms/samples/fingerprints.py
          python -c "from msimd_build.threads import get_num_threads; print(get_num_threads())"
      - name: Record the results
        run: |
          for script in tests/example/results.py tests/platforms/samples/results.py; do
            python -P "$script" | jq --sort-keys .digests
          done >digests.json
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}-${{ matrix.python }}
          path: digests.json
      - name: Audit a wheel
        if: matrix.python == '3.11'
        run: |
          python -m pip install ".[check]"
          python -m pytest -m rig tests/platforms/test_native.py -k sound
      - name: Test the rest
        if: runner.os != 'Windows' && matrix.python == '3.11'
        run: make test
      - uses: ilammy/msvc-dev-cmd@v1
        if: runner.os == 'Windows' && matrix.python == '3.11'
      - name: Test what needs no Unix tools
        if: runner.os == 'Windows' && matrix.python == '3.11'
        shell: cmd # In bash, Git's `link` would hide Microsoft's.
        run: python -m pip install --group test && python -m pytest -m "not rig" tests/compiler/frontend tests/compiler/stdlib tests/project

  same-bits:
    needs: native
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
      - run: diff --strip-trailing-cr --from-file=ubuntu-24.04-3.11/digests.json ./*/digests.json
