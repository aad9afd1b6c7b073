"""Calibrate, then print the next three bends. Reads $EDGEADAPT_URL and $EDGEADAPT_TOKEN."""

from itertools import islice

from edgeadapt.client import Client

client = Client()
print("Bend and straighten your arm fully, several times.")
*_, calibration = client.follow(client.calibrate(kind="angle")["id"])
if calibration["state"] != "accepted":
    raise SystemExit(calibration["verdict"])

events = client.stream(rate_hz=0)  # No readings, only events.
for bend in islice((event for event in events if event["type"] == "repetition"), 3):
    print(f"Bend to {bend['peak_deg']:.0f}° in {bend['duration_s']:.1f} s")
