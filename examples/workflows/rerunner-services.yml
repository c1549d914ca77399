# In place of rerunner.yml, for a suite whose checks need PostgreSQL.
# The suite lists the PG variables in `pass_env`.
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
    services:
      postgres:
        image: postgres:17
        env:
          POSTGRES_PASSWORD: postgres
        ports: ["5432:5432"]
        options: --health-cmd pg_isready --health-interval 2s --health-retries 30
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: rerunner/action@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # Adds psql and your toolchain to Rerunner's image.
          image: .github/rerunner.Dockerfile
          jobs: 2
        env:
          PGHOST: 127.0.0.1
          PGPORT: 5432
          PGUSER: postgres
          PGPASSWORD: postgres
