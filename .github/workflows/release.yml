# A tag such as v0.1.0 becomes a draft release: an archive, a .deb and an image for each architecture.
# With the variables REGISTRY, IMAGE and REGISTRY_USER and the secret REGISTRY_TOKEN, the image is pushed too.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  crates:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - run: cargo install --locked cargo-deny
      - run: cargo deny --locked check

  build:
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - name: Build the image
        run: docker build --file deploy/Dockerfile --tag "pitcrew:$ARCH" .
      - name: Check that the tag is the binary's version
        run: test "$(docker run --rm "pitcrew:$ARCH" --version)" = "pitcrew ${GITHUB_REF_NAME#v}"
      - name: Pack the image's binary
        run: |
          docker cp "$(docker create "pitcrew:$ARCH"):/usr/local/bin/pitcrew" "$RUNNER_TEMP/pitcrew"
          scripts/dist --binary "$RUNNER_TEMP/pitcrew" --out dist
          docker save "pitcrew:$ARCH" | gzip > "dist/pitcrew-image-$ARCH.tar.gz"
      - name: Install the package
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends ./dist/*.deb && pitcrew --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist

  publish:
    needs: [crates, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { path: dist, merge-multiple: true }
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes dist/*
      - name: Push the image
        if: vars.IMAGE != ''
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          IMAGE: ${{ vars.IMAGE }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<< "$REGISTRY_TOKEN"
          name=$REGISTRY/$IMAGE:${GITHUB_REF_NAME#v}
          for arch in amd64 arm64; do
            docker load --input "dist/pitcrew-image-$arch.tar.gz"
            docker tag "pitcrew:$arch" "$name-$arch"
            docker push "$name-$arch"
          done
          docker buildx imagetools create --tag "$name" "$name-amd64" "$name-arm64"
