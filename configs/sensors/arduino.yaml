# An Arduino that prints its accelerometer over USB, in any style that the serial plotter takes.
#   0.02,-0.98,0.11      or      x:0.02 y:-0.98 z:0.11
# Add the port: `serial: /dev/ttyACM0`.
serial:
  baud: 115200
channels: [acc_x, acc_y, acc_z]   # One for each value on a line.
rate_hz: 50
units: g                          # Or m/s^2, as Adafruit's libraries give. With a gyroscope: g,deg/s.
models: [imu]
