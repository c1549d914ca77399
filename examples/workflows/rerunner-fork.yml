# Copy to .github/workflows/, beside rerunner.yml. Starting it runs a fork's code, so read that code first.
name: Rerunner on a fork

on:
  workflow_dispatch:
    inputs:
      pr:
        description: The pull request's number
        required: true
      sha:
        description: The full id of the commit that you reviewed
        required: true

permissions: {}

concurrency:
  group: rerunner-fork-${{ inputs.pr }}
  cancel-in-progress: true

jobs:
  approved-fork:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
      pull-requests: write # the comment
      statuses: write # the `rerunner` status
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: rerunner/action@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          pr: ${{ inputs.pr }}
          sha: ${{ inputs.sha }}
