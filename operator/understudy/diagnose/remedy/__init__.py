"""One remedy per file, each with a function `offer(world, case)`. ../remedies.py says when each is asked."""
