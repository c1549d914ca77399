# Copy to .github/workflows/ on the default branch. The result is in the job's summary.
name: Rerunner, newest agent

on:
  schedule:
    - cron: "23 5 * * 1" # Mondays. Each run pays for both versions, unless they are the same.
  workflow_dispatch:

permissions: {}

concurrency:
  group: rerunner-upgrade

jobs:
  upgrade:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: rerunner/action@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # The version that your team has. Without it, the one that Rerunner is tested with.
          # agent-version: 2.1.293
          compare-agent-version: latest
          # Fails the job when a task regresses, so that GitHub sends its notice.
          # fail-on-regression: true
