"""Rows and files, and the rules that keep them true."""
