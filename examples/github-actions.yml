# Copy this to .github/workflows/ in your project. Findings then show on pull requests, at their lines.
name: OpenCL checks

on:
  push:
  pull_request:

permissions:
  contents: read
  security-events: write

jobs:
  oclair:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Set the repository's variable OCLAIR_WHEEL to the path or the URL of oclair's wheel.
      - name: Install
        run: pip install "$OCLAIR_WHEEL" pyopencl pytest
        env:
          OCLAIR_WHEEL: ${{ vars.OCLAIR_WHEEL }}
      - name: Test
        run: oclair run --require-kernel '*' --sarif oclair.sarif pytest --oclair
      - uses: github/codeql-action/upload-sarif@v4
        # Findings fail the step before this one.
        if: ${{ !cancelled() && hashFiles('oclair.sarif') != '' }}
        with:
          sarif_file: oclair.sarif
          category: oclair
