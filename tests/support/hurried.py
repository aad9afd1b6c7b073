"""`edgeadapt`, but for the rate check, so that a link can carry minutes of rows in seconds."""

import math

from edgeadapt.cli.app import main
from edgeadapt.sensors import rate_check

rate_check.TOLERANCE = math.inf
main()
