# Include this after rerunner.yml, and add a pipeline schedule for the default branch.
# It tests the newest agent against RERUNNER_AGENT_VERSION, or else the one that Rerunner is tested with.

rerunner-upgrade:
  extends: .rerunner-review
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
    - if: $CI_PIPELINE_SOURCE == "web"
      when: manual
      allow_failure: true
  # A push to the branch must not cancel runs that are paid for.
  interruptible: false
  variables:
    RERUNNER_COMPARE_AGENT_VERSION: latest
    RERUNNER_CACHE_DIR: .rerunner-cache
    RERUNNER_IMAGE_ID: $CI_JOB_IMAGE
    # Fails the job when a task regresses, so that GitLab sends its notice.
    # RERUNNER_FAIL_ON_REGRESSION: "true"
  cache:
    key: rerunner-upgrade-$CI_COMMIT_REF_SLUG
    paths: [.rerunner-cache/]
    when: always
  script:
    - rerunner ci
