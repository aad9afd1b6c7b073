from edgeadapt.angle.tracker import AngleTracker as AngleTracker
