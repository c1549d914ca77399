rules:
  unpinned-uses:
    config:
      policies:
        # The examples show the tag that each release moves.
        rerunner/action: ref-pin
        "*": hash-pin
  unpinned-images:
    ignore:
      # Users put their own database here.
      - rerunner-services.yml
  self-repository:
    # actionlint and GitHub Enterprise Server do not know `uses: $/`.
    disable: true
