# Tunes on a GPU runner that has `tunebank`, and publishes the results unless they are slower.
# Set TUNEBANK_URL, and a TUNEBANK_TOKEN that writes in the namespaces `main` and `staging`.
tune:
  tags: [gpu]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - ./tune.sh results
    - |
      if TUNEBANK_NAMESPACE=main tunebank pull nightly --format tunebundle --out published.tunebundle; then
        export TUNEBANK_NAMESPACE=staging
        tunebank push published.tunebundle --bundle "run-$CI_JOB_ID"
        tunebank push results --bundle "run-$CI_JOB_ID"
        tunebank diff "run-$CI_JOB_ID" --fail-on-regression 10
      else
        test $? = 1 # Nothing is published yet.
      fi
    - TUNEBANK_NAMESPACE=main tunebank push results --bundle nightly --label "commit=$CI_COMMIT_SHA"
