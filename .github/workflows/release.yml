name: Release

on:
  release:
    types: [released]

permissions: {}

concurrency:
  group: release

jobs:
  publish:
    name: Publish the image and move v1
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # the v1 tag
      packages: write # the image
    env:
      IMAGE: ghcr.io/rerunner/action
      TAG: ${{ github.event.release.tag_name }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: The action pulls the image of its own version, so the tag must be that version
        run: test "$TAG" = "v$(python3 -c 'import rerunner; print(rerunner.__version__)')"
      - name: Build the image and run the demo in it
        run: |
          docker build --tag "$IMAGE:${TAG#v}" --tag "$IMAGE:v1" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm --init "$IMAGE:v1" demo
      - name: Push the image
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          printenv GH_TOKEN | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          docker push "$IMAGE:${TAG#v}"
          docker push "$IMAGE:v1"
      # Last, so that v1 never names an action whose image is not there yet.
      - name: Move v1
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          refs="repos/$GITHUB_REPOSITORY/git/refs"
          gh api --method PATCH "$refs/tags/v1" --raw-field sha="$GITHUB_SHA" --field force=true ||
            gh api "$refs" --raw-field ref=refs/tags/v1 --raw-field sha="$GITHUB_SHA"
