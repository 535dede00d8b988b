# Tunes on a GPU runner that has `tunebank`, and publishes the results unless they are slower.
# Set TUNEBANK_URL, and a TUNEBANK_TOKEN that writes in the namespaces `main` and `staging`.
tune:
  tags: [gpu]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - ./tune.sh results
    - export TUNEBANK_NAMESPACE=staging
    - tunebank push results --bundle "run-$CI_JOB_ID" --label "commit=$CI_COMMIT_SHA"
    - tunebank diff nightly "run-$CI_JOB_ID" --against main --fail-on-regression 10
    - tunebank promote "run-$CI_JOB_ID" --to main --bundle nightly
