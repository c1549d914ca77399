# Reviews each pull request with that pull request's own version of the action.
name: Rerunner

# Add no `paths:` filter: it leaves a required check pending. Rerunner skips by itself.
on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]
  merge_group:

permissions: {}

# A new push stops paying for the old one's runs.
concurrency:
  group: rerunner-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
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
      - uses: ./
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
