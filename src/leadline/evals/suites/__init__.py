"""The benchmarks that `leadline eval` knows."""

from leadline.evals.suites import bird, by_rows, crt, kramabench, mmqa, scitab, spider, tatqa, wtq

_SINGLE = (spider, bird, wtq, tatqa, crt, scitab, mmqa, kramabench)
SUITES = {suite.name: suite for suite in (*(module.SUITE for module in _SINGLE), *by_rows.SUITES)}
