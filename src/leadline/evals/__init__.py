"""Public benchmarks, asked through the ordinary `Analyst` and scored by their official metrics."""
