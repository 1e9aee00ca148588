name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, platform: linux-amd64 }
          - { runner: ubuntu-22.04-arm, platform: linux-arm64 }
          - { runner: macos-15-intel, platform: darwin-amd64 }
          - { runner: macos-15, platform: darwin-arm64 }
          - { runner: windows-2022, platform: windows-amd64, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --release --locked --bins
      - name: Try the binary
        run: target/release/whynode explain --demo web-3
      - name: Pack
        run: |
          mkdir stage
          cp "target/release/whynode$SUFFIX" "target/release/kubectl-whynode$SUFFIX" LICENSE contrib/kubectl_complete-whynode stage
          target/release/whynode man > stage/whynode.1
          tar -C stage -czf "whynode-$PLATFORM.tar.gz" .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: whynode-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: contrib/krew-manifest "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" whynode-*.tar.gz > whynode.yaml
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes whynode-*.tar.gz whynode.yaml
        env:
          GH_TOKEN: ${{ github.token }}
