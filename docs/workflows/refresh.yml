name: refresh baselines
on: workflow_dispatch
permissions:
  contents: write
  pull-requests: write
jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go test -p 1 -v ./...
        env:
          GOODPUT_UPDATE: "1"
          GOODPUT_OUT: ${{ runner.temp }}/goodput
      - name: List baselines that no test uses
        run: go tool goodput unused "$RUNNER_TEMP/goodput"
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git add baselines
          git diff --cached --quiet && exit 0
          git switch -c "baselines-$GITHUB_RUN_ID"
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' commit -m 'Refresh baselines'
          git push -u origin HEAD
          gh pr create --fill --base "$GITHUB_REF_NAME"
