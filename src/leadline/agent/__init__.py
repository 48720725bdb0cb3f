"""The planner, and the steps that select, write, repair, vote and ground."""
