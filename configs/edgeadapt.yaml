# The daemon's settings. The service reads them from /etc/edgeadapt/config.yaml; after a change:
#   sudo edgeadapt doctor && sudo systemctl restart edgeadapt
# Paths are relative to this file. The service cannot see /home: keep models in this folder.

sensors:
  - name: pad
    preset: pad                 # Six stretch sensors over Nordic UART; docs/sensors.md has others.
    # ble: "F0:12:34:56:78:9A"  # One pad, by the name or address that `edgeadapt scan` shows.
    # models: [elbow, elbow-activity]
    # wearer: p01               # A pseudonym for every wearing of this sensor.

  # - name: imu
  #   preset: witmotion-serial
  #   serial: /dev/ttyUSB0   # Better, the lasting name that `edgeadapt scan` gives.

# Calibrate each new wearing unasked, once it has moved enough.
auto_calibrate: true

store:
  # raw_cap_mb: 4000   # By default, a third of the room on the disk.
  at_cap: stop                  # Or drop_oldest.

http:
  host: 127.0.0.1               # 0.0.0.0 lets other machines in, and needs a token:
  # token_file: token           # Make it with `openssl rand -hex 16 | sudo tee /etc/edgeadapt/token`.
  port: 8750
  # https: true                 # For phones, on port 8751. `edgeadapt pair` then lets a wearer in.
  # read_only_token_file: read-token   # For Prometheus, Grafana or a game.
  # allowed_origins: ["http://localhost:3000"]   # Web pages that may read the API.

# mqtt:                         # Needs the extra `mqtt`.
#   host: homeassistant.local
#   username: edgeadapt
#   password: "..."
