"""What people do with results: find, correct, sign, reject, refile and upload them."""
