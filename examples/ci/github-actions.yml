# Untested on GitHub; a test runs the script that it calls. It assumes that acs and the agent are on PATH.
name: agent
on: workflow_dispatch
jobs:
  agent:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: examples/ci/run-gated.sh claude-code claude -p "Fix the failing test"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always()
        run: acs log --json >acs-log.jsonl
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: acs-log
          path: acs-log.jsonl
