"""Architecture search: strategies that propose graph networks, and the loop that tries them."""
