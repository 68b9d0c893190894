"""The node's own tables. They are the truth; the job engine only dispatches."""
