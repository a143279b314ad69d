name: gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go test ./...
        env:
          GOODPUT_OUT: ${{ runner.temp }}/goodput
      - if: failure()
        run: go tool goodput report "$RUNNER_TEMP/goodput"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: goodput
          path: ${{ runner.temp }}/goodput
