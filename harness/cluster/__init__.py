"""Submits a run to a cluster as a Ray job, and fetches its folder. The driver runs on the head.

On the submitting machine, `commands` packs the call into a `bundle`, and a `submission` follows
the run and keeps its `local_copy`. They reach the head through `head_client`, `jobs_api` and
`ssh_tunnel`. On the head, the job runs `head`. Both sides use the formats in `job_io`.
"""
