# Include this after rerunner.yml, to share the runs among several jobs. Set `parallel` to their number.

rerunner:
  extends: .rerunner
  parallel: 4
  script:
    - RERUNNER_SHARD="$CI_NODE_INDEX/$CI_NODE_TOTAL" rerunner ci --out "rerunner-shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [rerunner-shards/]

# It must run when a shard is blocked or has failed, to post the note or to fail for what is missing.
rerunner-merge:
  extends: .rerunner-review
  needs: [rerunner]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  script:
    - RERUNNER_MERGE=rerunner-shards rerunner ci
