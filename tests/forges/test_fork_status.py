def test_a_job_that_anyone_can_start_never_sets_pending(hub, start):
    """It would replace the status of an approved run."""
    hub.fork = True
    job = start(hub, "pull_request_target")
    job.forge.begin(job.pull_request)
    assert hub.statuses == []
