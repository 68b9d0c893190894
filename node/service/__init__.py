"""The running node: receiver, jobs and web server."""
