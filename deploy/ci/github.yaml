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
      - name: Push
        run: tunebank --namespace staging push results --bundle "run-$GITHUB_RUN_ID" --label "commit=$GITHUB_SHA"
      - name: Compare with what is published
        run: tunebank --namespace staging diff nightly "run-$GITHUB_RUN_ID" --against main --fail-on-regression 10 --markdown >>"$GITHUB_STEP_SUMMARY"
      - name: Publish
        run: tunebank --namespace staging promote "run-$GITHUB_RUN_ID" --to main --bundle nightly
