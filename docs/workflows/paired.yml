name: paired gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # HEAD is the pull request merged into its base, so HEAD^1 is the base.
          fetch-depth: 2
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go test -timeout 30m ./...
        env:
          GOODPUT_BASE: HEAD^1
