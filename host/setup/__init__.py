"""From a user's block, parameters and options to a job."""
