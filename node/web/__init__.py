"""The web port: review pages, the JSON API behind them, and health."""
