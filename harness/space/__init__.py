"""Search spaces: Tune domains and YAML files, in one representation."""
