"""Each benchmark runs foldwise beside a fairly set-up peer, and reports a ratio."""
