"""A worker's side: training one pack, and scoring what its trainable gives."""
