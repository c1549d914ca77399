# Include this from .gitlab-ci.yml. Each input is a variable, RERUNNER_<INPUT>.
# Add no `rules:changes`: a merge request with no pipeline cannot merge. Rerunner skips by itself.

.rerunner:
  image:
    name: ghcr.io/rerunner/action:v1
    entrypoint: [""]
  needs: []
  # The project's defaults are written for its own image, and would run beside the keys.
  inherit:
    default: [tags]
  interruptible: true
  variables:
    RERUNNER_OUT: rerunner-out

.rerunner-review:
  extends: .rerunner
  artifacts:
    when: always
    paths: [rerunner-out/]
    reports:
      codequality: rerunner-out/gl-code-quality-report.json
      junit: rerunner-out/junit.xml

# A fork gets only the checks from this job.
rerunner:
  extends: .rerunner-review
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    RERUNNER_CACHE_DIR: .rerunner-cache
    RERUNNER_IMAGE_ID: $CI_JOB_IMAGE
  # One for each merge request, so that a fork's pipeline cannot feed another's.
  cache:
    key: rerunner-$CI_MERGE_REQUEST_PROJECT_ID-$CI_MERGE_REQUEST_IID-$CI_NODE_INDEX
    paths: [.rerunner-cache/]
    when: always
  script:
    - rerunner ci

# A maintainer reads the fork's code, then starts this job with RERUNNER_SHA set to that commit.
rerunner-fork:
  extends: .rerunner-review
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_MERGE_REQUEST_PROJECT_ID
      when: manual
      allow_failure: true
  script:
    - ': "${RERUNNER_SHA:?Start this job with RERUNNER_SHA set to the full id of the commit that you reviewed.}"'
    - RERUNNER_PR="$CI_MERGE_REQUEST_IID" rerunner ci

# The Code Quality widget shows nothing until the target branch has a report to compare with.
rerunner-baseline:
  extends: .rerunner
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - mkdir -p "$RERUNNER_OUT"
    - echo '[]' > "$RERUNNER_OUT/gl-code-quality-report.json"
  artifacts:
    reports:
      codequality: rerunner-out/gl-code-quality-report.json
