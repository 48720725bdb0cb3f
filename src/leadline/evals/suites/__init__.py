"""The benchmarks that `leadline eval` knows."""

from leadline.evals.suites import bird, crt, mmqa, scitab, spider, tatqa, wtq

SUITES = {
    module.SUITE.name: module.SUITE for module in (spider, bird, wtq, tatqa, crt, scitab, mmqa)
}
