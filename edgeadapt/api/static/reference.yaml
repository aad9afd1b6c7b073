# Added to /openapi.json when it is first asked for. A name means the same wherever it appears, so
# it is described once here, unless its own field has a description; `Schema.name` is an exception.
fields:
  # Where a value came from.
  id: Its number
  calibration_id: The calibration's `id`
  name: Its name
  sensor: The sensor's name in the config
  sensors: The sensors that it concerns
  wearer: The wearer's pseudonym, or null for nobody
  wearing: The wearing's number. A wearing lasts from a first calibration until the sensor comes off
  calibration: The calibration in force
  model: The model's name
  digest: A hash that identifies the model's file
  model_digest: A hash that identifies the model's file
  kind: Which kind of model
  simulated: Whether a simulator made the samples
  joint: The joint that the sensor is on, if it gives angles
  side: "`left` or `right`, if the config says"
  time: Unix seconds
  start: Unix seconds
  end: Unix seconds. For an open wearing, the time of its latest sample
  detail: The cause of a fault and its remedy, for a person. Empty while all is well
  note: The marker's text

  # Readings.
  state: "`ok`, or why the values are null"
  reason: More about why the values are null, for a person. It may be empty
  seq: The latest sample's number. It carries on after a restart
  age_s: Since the latest sample was taken
  flexion_deg: The clinical angle, 0 for a straight limb
  interior_deg: 180 less the flexion
  uncertainty_deg: The half-width of the range that should hold the true angle. For a wearing, its mean
  velocity_deg_s: Positive while bending
  position: From 0 to 1, over the range that the wearer showed in the calibration
  scale_source: Where the degrees come from. `inferred` is a guess, never a measurement
  repetitions: The bends counted in this wearing
  last_peak_deg: The greatest flexion of the latest repetition
  last_range_deg: How far the latest repetition moved
  last_duration_s: How long the latest repetition took
  activity: A taught name, or `unknown` for movement unlike any of them
  confidence: From 0 to 1

  # Calibrations.
  CalibrationStatus.state: "`collecting` and `computing` while it is under way, and then how it ended"
  outcome: "`accepted`, `refused` or `cancelled`"
  automatic: Whether the daemon began it unasked
  undone: Whether it was undone afterwards
  request: What was asked for, as fields of the body that starts one
  progress: From 0 to 1
  prompt: What to show the wearer, while it is collecting
  verdict: What came of it, for a person
  first_seq: The first sample that it used
  last_seq: The last sample that it used
  classes: The activities that it tells apart
  summary: Figures that depend on the model, such as `scale_source`, `low_deg` and `high_deg`
  cost: "`duration_s`, `cpu_s` and `peak_rss_mb` of the computation"
  given_deg: The ends of the stated range, or the poses
  text: The instruction
  phase: "`waiting` for a sensor or a phone, in the `countdown` to this step, or `recording` it"
  remaining_s: Of this phase
  step: From 1
  steps: How many steps there are
  label: The activity to show, or the flexion to hold
  cue: Names a picture for the step, such as `reference_upper`. It may be empty
  until_enough: Whether the step ends once there is enough movement, so that its time is only a limit
  advice: What is still missing, in the wearer's words
  bends: Counted so far
  snr_db: Each channel's signal-to-noise ratio

  # The status.
  version: Of edgeadapt
  uptime_s: Since the daemon started
  store: The state of the recordings
  stream_clients: Open streams
  mqtt: The state of the link to the broker, if there is one
  channels: Their names, in the order of a sample's values
  rate_hz: The sample rate in the config
  is_reference: Whether it may be an IMU that can measure another sensor's bends
  link: The connection to the sensor
  SensorStatus.wearer: The open wearing's or, with none open, the one that the config or a pairing gives it
  SensorStatus.wearing: The open wearing
  models: One for each kind
  calibrating: The calibration under way
  refused: The latest prompted calibration, if it was refused in the last 15 minutes and none has begun since
  exercise: Today's progress, if the wearer has a plan
  LinkStatus.state: "`connecting`, `streaming`, `silent`, `unreadable` or `disconnected`"
  measured_rate_hz: The rate at which samples really arrive
  LinkStatus.samples: Received since the daemon started
  lost_samples: Sent but never received
  bad_frames: Received but not readable
  reconnects: How often the link has been made again
  battery_percent: If the sensor reports it
  started: Unix seconds
  duration_s: How long it has taken
  unusable_channels: The reason for each channel that is left out
  can_undo: Whether there is a calibration to undo
  needs_examples: Whether it must be taught before it gives any value
  teachers: The wearers who have examples for it on this sensor
  labels: The activities that they taught
  examples_of: Whose examples serve now, even in a wearing with no name
  limb: Such as `arm`
  upper_segment: Such as `upper arm`
  lower_segment: Such as `forearm`
  min_flexion_deg: The least that this joint can have. Negative, for hyperextension
  max_flexion_deg: The most that this joint can have
  drawn_upper_deg: Where the upper segment points in a drawing, clockwise from the right
  drawn_clockwise: Which way the lower segment swings in a drawing
  recording: Whether estimates and events are being stored
  raw_recording: Whether raw samples are being stored
  size_mb: On disk
  raw_cap_mb: The most that raw samples may take
  raw_days_left: Until raw samples reach their cap
  unrecorded_samples: Received but not stored
  backup: How the daily backup went, if there is one
  unassigned: Wearings with no wearer, next to one that has

  # Plans, checks and the wearer's page.
  plan: The prescription
  low_deg: The flexion where the target zone begins
  high_deg: The flexion where the target zone ends
  Plan.repetitions: In one set
  PlanDescription.repetitions: In one set
  Plan.side: The side that it is for, or null for either
  PlanDescription.side: The side that it is for, or null for either
  hold_s: How long to stay in the zone for a repetition to count
  sets_per_day: How many sets are prescribed
  in_target: Whether the joint is in the zone now
  held_s: How long it has been there
  done_today: Prescribed repetitions done today
  sets_done: Whole sets done today
  done_in_set: Repetitions done in the current set
  Check.flexion_deg: From the goniometer
  estimated_deg: The sensor's flexion at that moment
  left_out: Why it is no independent test of the calibration, or empty
  token: The wearer's token. It cannot be asked for again
  url: The address of their page, with the token in it
  choices: Their sensors, if they have several and none was named
  can_skip: Whether they may go on without measuring

  # What was recorded.
  step_s: The length of each step
  History.time: The start of each step. The other lists run beside this one, with null for no estimate
  History.flexion_min_deg: The least in each step
  History.flexion_max_deg: The greatest in each step
  History.activity: The commonest in each step
  flexion_mean_deg: The mean in each step
  flexion_min_deg: The straight end of the range, or null with no bends
  flexion_max_deg: The bent end of the range, or null with no bends
  flexion_range_deg: From one end to the other
  flexion_min_error_deg: A bound on that end's error, meant to hold nine times in ten
  flexion_max_error_deg: A bound on that end's error, meant to hold nine times in ten
  wear_s: How long the sensor was worn
  missing_share: Of the time since the first calibration, the part with no estimate
  clock: Whether the Pi's clock was set, so whether its times can be trusted
  band_s: Time in each band of flexion
  activity_s: Time in each activity
  likely_wearer: For a wearing with no wearer, who wore the sensor just before or else just after
  neighbours: Who wore the sensor just before and just after
  open: Whether it is still going on
  end_reason: Why it ended
  calibrations: Its calibrations
  markers: Its markers
  checks: Its goniometer readings
  repetition_list: The latest 5,000, each with `time`, `peak_deg`, `start_deg`, `range_deg` and `duration_s`
  wearings: How many wearings they have
  first: When their wearings begin, in Unix seconds
  last: When their wearings end, in Unix seconds
  taught: The activities that they have taught each sensor
  Erasure.calibrations: How many go
  Erasure.markers: How many go
  Erasure.checks: How many go
  Erasure.unassigned: Wearings next to theirs that have no wearer. These are kept
  examples: How many go
  plans: How many go
  warnings: Where traces may be left, and what to do about it

  # The board.
  samples: Oldest first
  board: Such as Raspberry Pi 4
  monotonic_s: On a clock that never jumps
  cpu_percent: Of one core
  cpu_s: CPU time
  rss_mb: The daemon's memory
  peak_rss_mb: The most memory that the daemon has held
  memory_budget_mb: The memory that this board can spare
  over_budget: Whether the daemon holds more than that
  swap_mb: How much of the daemon is swapped out
  available_memory_mb: On the whole board
  disk_free_mb: Where the recordings are kept
  temperature_c: Of the processor
  under_voltage: Whether the supply is too weak now
  under_voltage_since_start: Whether it has been, since the daemon started
  throttled: Whether a weak supply or heat gives a Pi cause to slow down
  loop_lag_ms: The longest that a timer ran late
  estimate_latency_ms: The mean time to estimate one block of samples
  estimate_latency_max_ms: The longest such time
  compute_threads: How many threads a calibration may use
  Resources.calibrations: What the latest calibrations cost

# An example for each route that takes a body.
bodies:
  POST /v1/calibrations: {sensor: pad, wearer: p01, range_deg: [10, 95]}
  POST /v1/calibrations/undo: {sensor: pad, calibration: 12}
  POST /v1/calibrations/{calibration_id}/motion: &motion
    samples: [[12.016, 0.1, 9.7, 1.2, 0.4, -0.2, 0], [12.033, 0.1, 9.7, 1.3, 2.5, -0.1, 0]]
  PUT /v1/wearings/{id}/wearer: {wearer: p01}
  POST /v1/wearings/{id}/split: {time: "2026-03-14T09:30", wearer: p02}
  POST /v1/wearings/{id}/trim: {end: "2026-03-14T09:30"}
  POST /v1/markers: {note: Exercises begin}
  PUT /v1/plan: {low_deg: 90, high_deg: 110, repetitions: 10, hold_s: 3, sets_per_day: 2}
  POST /v1/checks: {flexion_deg: 95}
  POST /v1/pairings: {wearer: p01}
  POST /v1/wear/calibrations: {phone: true}
  POST /v1/wear/calibrations/{calibration_id}/motion: *motion
