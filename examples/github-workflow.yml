# Copy to .github/workflows/opelint.yml, and change the repository and the two paths.
name: Off-policy evaluation

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  opelint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      # opelint is not on PyPI. Name a commit, so that a verdict changes only with your data.
      - name: Install opelint
        run: pip install "git+https://github.com/OWNER/opelint@COMMIT"

      # Add --require-better to pass only when a candidate is proven better.
      - name: Check the candidates
        run: >-
          opelint check data/logs.parquet data/policies.parquet
          --output-format github
          --report review/review.md
          --report review/review.html
          --report review/report.json
          --report review/junit.xml

      # A failed check still writes its reports. One that could not be done writes none.
      - name: Show the review
        if: ${{ !cancelled() && hashFiles('review/review.md') != '' }}
        run: cat review/review.md >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the reports
        if: ${{ !cancelled() && hashFiles('review/review.md') != '' }}
        uses: actions/upload-artifact@v7
        with:
          name: opelint-review
          path: review/
