"""What a team knows about its data, and the model does not."""
