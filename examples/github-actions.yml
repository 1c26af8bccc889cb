# Copy this to .github/workflows/. It needs the repository variables METRALE_LOAD_GIT (a git URL of metrale-load,
# ending in @TAG or @COMMIT) and LLM_URL, and the secret LLM_API_KEY.
name: llm-server

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest # or a runner of your own that can reach the server
    timeout-minutes: 45
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install metrale-load
        env:
          SOURCE: ${{ vars.METRALE_LOAD_GIT }}
        run: python -m pip install "metrale-load[video] @ git+$SOURCE"

      # Any exit code but 0 fails the job, unproven (3) too. With --require, a broken feature cannot read as an
      # absent one. The deadline ends the run, with a verdict, before the job's own limit does.
      - name: Check the server
        env:
          LLM_URL: ${{ vars.LLM_URL }}
          LLM_API_KEY: ${{ secrets.LLM_API_KEY }}
        run: metrale-load check "$LLM_URL" --api-key-env LLM_API_KEY --require replay,tools --deadline 35m --out run

      - name: Show the summary
        if: ${{ !cancelled() }}
        run: |
          if [ -f run/summary.md ]; then cat run/summary.md >> "$GITHUB_STEP_SUMMARY"; fi

      - name: Keep the run, with its report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: metrale-load-run
          path: run
