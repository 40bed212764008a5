"""The static scheduler, which both machines share."""
