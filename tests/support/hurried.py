"""`edgeadapt`, but for the rate check, so that a link can carry minutes of rows in seconds."""

import math

from edgeadapt.cli.app import main
from edgeadapt.sensors.links import rate

rate.RATE_TOLERANCE = math.inf
main()
