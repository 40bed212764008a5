"""The one logger. The command line shows its messages on standard error."""

import logging

log = logging.getLogger("bittrue")
