"""What runs when: the workflows, and the engine that runs them."""
