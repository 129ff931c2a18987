"""The names that the submitting machine and the head agree on."""

# In a bundle. The head makes the call inside PROJECT.
CALL, SENDER, PROJECT, DATA, FILES = "call.pickle", "sender.json", "project", "data", "files"
# In the heading that a run prints once it has its folder.
BEGUN = ", writing to "
# Begins the last line that a job prints.
OUTCOME = "harness outcome: "
