"""The names that the submitting machine and the head agree on."""

# In a bundle. The head makes the call inside PROJECT.
CALL, SENDER, PROJECT, DATA, FILES = "call.pickle", "sender.json", "project", "data", "files"
# Begins the last line that a job prints.
OUTCOME = "harness outcome: "
