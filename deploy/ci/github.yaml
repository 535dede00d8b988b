# Tunes on a GPU runner that has `tunebank`, and publishes the results unless they are slower.
name: tune
on:
  schedule:
    - cron: "0 3 * * *"
  workflow_dispatch:
jobs:
  tune:
    runs-on: self-hosted
    env:
      TUNEBANK_URL: ${{ vars.TUNEBANK_URL }}
      # It writes in the namespaces `main` and `staging`, and is an admin in neither.
      TUNEBANK_TOKEN: ${{ secrets.TUNEBANK_TOKEN }}
    steps:
      - uses: actions/checkout@v4
      - name: Tune
        run: ./tune.sh results
      - name: Compare with what is published
        run: |
          if TUNEBANK_NAMESPACE=main tunebank pull nightly --format tunebundle --out published.tunebundle; then
            export TUNEBANK_NAMESPACE=staging
            tunebank push published.tunebundle --bundle "run-$GITHUB_RUN_ID"
            tunebank push results --bundle "run-$GITHUB_RUN_ID"
            tunebank diff "run-$GITHUB_RUN_ID" --fail-on-regression 10 --markdown >>"$GITHUB_STEP_SUMMARY"
          else
            test $? = 1 # Nothing is published yet.
          fi
      - name: Publish
        run: TUNEBANK_NAMESPACE=main tunebank push results --bundle nightly --label "commit=$GITHUB_SHA"
