name: Rerunner
description: Shows what a pull request changes for your coding agent, and fails only on what blocks.
branding:
  icon: repeat
  color: purple

inputs:
  github-token:
    description: Fetches missing commits, and posts the comment and the status.
    default: ${{ github.token }}
  anthropic-api-key:
    description: The key for the agent runs. Without a credential, only the checks run.
  claude-code-oauth-token:
    description: A Claude Code subscription token, in place of the key.
  suite:
    description: The suite file, if it is not rerunner.toml.
  agents:
    description: The agents to test, separated by commas, in place of the suite's.
  agent-version:
    description: The agent's version, in place of the tested one.
  compare-agent-version:
    description: In a scheduled job, the version to test against agent-version, such as latest. No pull request is reviewed.
  fail-on-regression:
    description: With compare-agent-version, whether a regression fails the job, true or false.
  runs:
    description: Runs per task and side, in place of the suite's.
  jobs:
    description: How many runs go at once.
  paths:
    description: More globs whose change starts a review, separated by commas or lines.
  root-cause:
    description: Whether to look for the cause of each regression, true or false.
  cache:
    description: Whether earlier results may be reused, true or false.
    default: "true"
  shard:
    description: This job's part of the runs, as I/N. It posts nothing, and uploads its folder.
  merge:
    description: The folder that the shards' artifacts were downloaded to. This job joins and posts them.
  comment:
    description: Whether to post the comment, true or false.
    default: "true"
  drafts:
    description: What a draft pull request gets, runs or only checks.
    default: runs
  require-runs:
    description: Whether the job fails when runs were due and not made, true or false. The suite can also turn it on.
  runtime:
    description: Where the agent runs, in a container or on the host.
    default: container
  image:
    description: The container's image, as a name or the path of a Dockerfile.
  pr:
    description: With workflow_dispatch, the number of the pull request to run.
  sha:
    description: With workflow_dispatch, the full id of the commit that you reviewed.

outputs:
  outcome:
    description: How the review ended.
    value: ${{ steps.review.outputs.outcome }}
  runs-state:
    description: Whether the agent runs took place.
    value: ${{ steps.review.outputs.runs-state }}
  stop-reason:
    description: Why the review ended early, if it did.
    value: ${{ steps.review.outputs.stop-reason }}
  regressed:
    description: How many tasks and trigger lists regressed.
    value: ${{ steps.review.outputs.regressed }}
  cost-usd:
    description: What the review cost, in US dollars.
    value: ${{ steps.review.outputs.cost-usd }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.review.outputs.report }}

runs:
  using: composite
  steps:
    # Other events write to the default branch's cache, which every pull request reads.
    - name: Restore earlier runs
      id: restore
      if: >-
        github.event_name == 'pull_request'
        && github.event.pull_request.head.repo.full_name == github.event.pull_request.base.repo.full_name
        && inputs.merge == ''
        && !contains(fromJSON('["false", "no", "0"]'), inputs.cache)
      continue-on-error: true
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/rerunner-cache
        key: rerunner-runs-${{ github.job }}-${{ strategy.job-index }}-${{ inputs.shard }}-push-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: rerunner-runs-${{ github.job }}-${{ strategy.job-index }}-${{ inputs.shard }}-push-

    - name: Review
      id: review
      shell: bash
      # A cancelled job signals only the step's first process.
      run: exec bash "$GITHUB_ACTION_PATH/action/start.sh"
      env:
        RERUNNER_GITHUB_TOKEN: ${{ inputs.github-token }}
        RERUNNER_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        RERUNNER_CLAUDE_CODE_OAUTH_TOKEN: ${{ inputs.claude-code-oauth-token }}
        RERUNNER_SUITE: ${{ inputs.suite }}
        RERUNNER_AGENTS: ${{ inputs.agents }}
        RERUNNER_AGENT_VERSION: ${{ inputs.agent-version }}
        RERUNNER_COMPARE_AGENT_VERSION: ${{ inputs.compare-agent-version }}
        RERUNNER_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        RERUNNER_RUNS: ${{ inputs.runs }}
        RERUNNER_JOBS: ${{ inputs.jobs }}
        RERUNNER_PATHS: ${{ inputs.paths }}
        RERUNNER_ROOT_CAUSE: ${{ inputs.root-cause }}
        RERUNNER_CACHE: ${{ inputs.cache }}
        RERUNNER_SHARD: ${{ inputs.shard }}
        RERUNNER_MERGE: ${{ inputs.merge }}
        RERUNNER_COMMENT: ${{ inputs.comment }}
        RERUNNER_DRAFTS: ${{ inputs.drafts }}
        RERUNNER_REQUIRE_RUNS: ${{ inputs.require-runs }}
        RERUNNER_RUNTIME: ${{ inputs.runtime }}
        RERUNNER_IMAGE: ${{ inputs.image }}
        RERUNNER_PR: ${{ inputs.pr }}
        RERUNNER_SHA: ${{ inputs.sha }}

    - name: Save the runs
      if: ${{ always() && steps.restore.outputs.cache-primary-key != '' && steps.review.outputs.runs-state != 'not-run' }}
      continue-on-error: true
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/rerunner-cache
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - name: Upload the report
      if: ${{ always() && steps.review.outputs.report != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.review.outputs.artifact }}
        path: ${{ steps.review.outputs.folder }}
        overwrite: true
