"""The one place that decides what an action may touch and what a model may see."""
