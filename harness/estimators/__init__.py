"""Models that need no Keras. Most can fit a whole pack of configs for about the cost of one."""
