<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rerunner" tests="4" failures="2" errors="0" skipped="1">
  <testsuite name="rerunner" tests="4" failures="2" errors="0" skipped="1">
    <testcase classname="checks.broken-import" name="CLAUDE.md:8">
      <failure message="`docs/testing.md` is imported, but it does not exist. It was renamed to `docs/guides/testing.md`. Change it to `@docs/guides/testing.md`.">`docs/testing.md` is imported, but it does not exist. It was renamed to `docs/guides/testing.md`. Change it to `@docs/guides/testing.md`.</failure>
    </testcase>
    <testcase classname="tasks.claude-code" name="account-export">
      <failure message="REGRESSED 6/6 v 1/6 p = 0.008. `docs/testing.md` loaded in 6 of 7 passing runs and 0 of 5 failing ones (that is, on base only); `src/api/account.ts` was opened in 7 of 7 passing runs and 0 of 5 failing ones">REGRESSED 6/6 v 1/6 p = 0.008. `docs/testing.md` loaded in 6 of 7 passing runs and 0 of 5 failing ones (that is, on base only); `src/api/account.ts` was opened in 7 of 7 passing runs and 0 of 5 failing ones</failure>
    </testcase>
    <testcase classname="tasks.claude-code" name="date-parsing">
      <skipped message="INCONCLUSIVE 4/6 v 2/6 p = 0.284">INCONCLUSIVE 4/6 v 2/6 p = 0.284</skipped>
    </testcase>
    <testcase classname="tasks.claude-code" name="invoice-pdf">
      <system-out>PASS 6/6 v 6/6</system-out>
    </testcase>
  </testsuite>
</testsuites>
